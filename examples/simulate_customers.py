"""Write customers.csv: the simulated customers of a subscription business that does not exist."""

import csv
import math
import sys
import unicodedata
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from pathlib import Path
from random import Random
from typing import TypeVar

T = TypeVar("T")

ROWS = 3_000
SEED = 7
OPENED = date(2021, 1, 1)
EXPORTED = date(2025, 6, 30)

FIRST_NAMES = """
    Aaliyah Aaron Aiko Alan Alice Amir Ana Andre Anika Ben Bianca Brian Camila Carl Chloé Connor
    Daniel Deepa Diego Donna Elena Eli Emily Ethan Fatima Felix Gloria Grace Hannah Hassan Helen
    Hugo Imani Isaac Ivy Jack Jamal Janet José Julia Karen Kenji Kevin Laura Leo Lina Luis Marcus
    Maria Mei Miles Nadia Naomi Noah Olivia Omar Owen Paula Peter Priya Rachel Ravi Rosa Ruth Sam
    Sofia Tara Thomas Tyler Vera Victor Wei Wendy Yusuf Zoë
"""
LAST_NAMES = """
    Abbott Adeyemi Ali Alvarez Baker Banerjee Bell Bennett Brooks Brown Campbell Carter Castillo
    Chen Clark Cohen Cruz Davis Diaz Dubois Edwards Evans Fischer Flores Foster García Gray Green
    Gupta Haddad Hall Hayes Hughes Ito Jackson Jensen Johnson Kaplan Kelly Khan Kim Kowalski Larsen
    Lee Lewis Lopez Martin Meyer Miller Moore Morgan Muñoz Murphy Nelson Nguyen Novak O'Brien Okafor
    Ortiz Park Patel Perry Petrov Price Ramos Reed Rivera Rossi Russell Sato Shah Silva Singh Smith
    Sullivan Taylor Torres Tran Turner Walker Wang Ward Watson Williams Wong Wright Young Zhang
"""
DOMAINS = {"example.com": 6, "example.org": 2, "example.net": 2}  # reserved by RFC 2606
PLACES = {
    ("New York", "NY"): 160,
    ("Los Angeles", "CA"): 110,
    ("Chicago", "IL"): 85,
    ("Houston", "TX"): 70,
    ("San Francisco", "CA"): 65,
    ("Seattle", "WA"): 60,
    ("Austin", "TX"): 55,
    ("Boston", "MA"): 50,
    ("Denver", "CO"): 45,
    ("Miami", "FL"): 40,
    ("Atlanta", "GA"): 40,
    ("San Diego", "CA"): 35,
    ("Dallas", "TX"): 35,
    ("Phoenix", "AZ"): 30,
    ("Tampa", "FL"): 20,
    ("Buffalo", "NY"): 12,
    ("Spokane", "WA"): 8,
    ("Boulder", "CO"): 6,
    ("Juneau", "AK"): 0.8,
    ("Hilo", "HI"): 0.6,
}
CHANNELS = {"Search": 38, "Referral": 22, "Social": 21, "Partner": 12, "": 7, "Radio": 0.05}
PRICES = {"Basic": 9.99, "Plus": 24.99, "Pro": 59.00, "Enterprise": 249.00}
ADD_ONS = {0: 62, 5: 16, 10: 11, 15: 5, 25: 4, 50: 2}
CREDITS = {10: 25, 20: 20, 25: 18, 50: 18, 100: 12, 250: 4, 500: 1}
WEEKDAYS = (1.25, 1.3, 1.2, 1.15, 1.0, 0.55, 0.5)
HOURS = (3, 2, 1, 1, 1, 2, 4, 8, 14, 20, 22, 20, 16, 18, 19, 17, 14, 12, 13, 17, 19, 15, 9, 5)


def pick(rng: Random, weights: Mapping[T, float]) -> T:
    return rng.choices(list(weights), list(weights.values()))[0]


def signup_dates(rng: Random) -> list[date]:
    """Sign-ups grow year on year, peak in January and dip at weekends."""
    days = [OPENED + timedelta(n) for n in range((EXPORTED - OPENED).days - 7)]
    weights = [
        math.exp(0.3 * n / 365)
        * (1 + 0.35 * math.cos(2 * math.pi * (n - 15) / 365.25))
        * WEEKDAYS[day.weekday()]
        for n, day in enumerate(days)
    ]
    return sorted(rng.choices(days, weights, k=ROWS))


def email(rng: Random, first: str, last: str, taken: set[str]) -> str:
    first, last = (
        "".join(c for c in unicodedata.normalize("NFD", name.lower()) if c.isalpha())
        for name in (first, last)
    )
    stem = pick(rng, {f"{first}.{last}": 5, f"{first[0]}{last}": 3, f"{first}_{last}": 1})
    domain = pick(rng, DOMAINS)
    address = f"{stem}@{domain}"
    while address in taken:
        address = f"{stem}{rng.randint(2, 99)}@{domain}"
    taken.add(address)
    return address


def churn_chance(plan: str, channel: str, age: float, tickets: int, add_ons: int) -> float:
    score = {"Basic": -0.5, "Plus": -1.3, "Pro": -2.1, "Enterprise": -3.0}[plan]
    score += {"Social": 0.8, "Referral": -0.7}.get(channel, 0)
    score += 0.55 * tickets - 0.03 * (age - 38) - 0.9 * (add_ons > 0) - 0.4
    return 1 / (1 + math.exp(-score))


def last_seen(rng: Random, signed_up: date, ended: date) -> datetime:
    days_quiet = min(int(rng.lognormvariate(1.3, 1.3)), (ended - signed_up).days - 1)
    clock = time(pick(rng, dict(enumerate(HOURS))), rng.randrange(60), rng.randrange(60))
    return datetime.combine(ended - timedelta(days_quiet), clock)


def customer(rng: Random, number: int, signed_up: date, emails: set[str]) -> dict[str, object]:
    first, last = rng.choice(FIRST_NAMES.split()), rng.choice(LAST_NAMES.split())
    city, state = pick(rng, PLACES)
    age = min(18 + rng.gammavariate(3, 7), 88)
    channel = pick(rng, CHANNELS)
    business = (age / 38) ** 2 * (3 if channel == "Partner" else 1)
    plan = pick(rng, {"Basic": 48, "Plus": 32, "Pro": 13 * business, "Enterprise": 2 * business})
    add_ons = 0 if plan == "Basic" and rng.random() < 0.6 else pick(rng, ADD_ONS)
    tickets = 0 if rng.random() < 0.45 else int(rng.expovariate(0.4))
    churned = rng.random() < churn_chance(plan, channel, age, tickets, add_ons)
    days = (EXPORTED - signed_up).days
    if churned:
        days = max(1, round(days * rng.betavariate(1.3, 1.8)))
    ended = signed_up + timedelta(days)
    monthly_total = PRICES[plan] + add_ons
    spend = monthly_total * (1 + days // 30) * rng.uniform(0.8, 1.05)
    credit = pick(rng, CREDITS) if rng.random() < (0.55 if channel == "Referral" else 0.12) else 0
    return {
        "customer_id": f"CUS-{number:06d}",
        "name": f"{first} {last}",
        "email": email(rng, first, last, emails),
        "birth_date": signed_up - timedelta(round(age * 365.25)) if rng.random() < 0.94 else "",
        "city": city,
        "state": state,
        "signup_date": signed_up,
        "channel": channel,
        "plan": plan,
        "plan_price": f"{PRICES[plan]:.2f}",
        "add_ons": f"{add_ons:.2f}",
        "monthly_total": f"{monthly_total:.2f}",
        "account_credit": credit,
        "lifetime_spend": f"${spend:,.2f}",
        "support_tickets": tickets,
        "last_seen": last_seen(rng, signed_up, ended),
        "cancelled_on": ended if churned else "",
        "churned": "Yes" if churned else "No",
    }


def write(rows: list[dict[str, object]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main(path: Path) -> None:
    rng = Random(SEED)
    emails: set[str] = set()
    numbers = sorted(rng.sample(range(10_000, 10_000 + 2 * ROWS), ROWS))
    rows = [
        customer(rng, number, day, emails)
        for number, day in zip(numbers, signup_dates(rng), strict=True)
    ]
    write(rows, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("customers.csv"))
