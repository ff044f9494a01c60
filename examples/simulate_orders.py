"""Write orders.csv: the simulated order lines of a home and garden shop that does not exist."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from random import Random

from simulate_customers import FIRST_NAMES, LAST_NAMES, pick, write

CUSTOMERS = 520
SEED = 11
OPENED = date(2023, 1, 1)
EXPORTED = date(2025, 6, 30)

SEGMENTS = {"Consumer": 68, "Small business": 22, "Trade": 10}
DAYS_APART = {"Consumer": 130, "Small business": 70, "Trade": 35}
CHANNELS = {"Web": 52, "App": 28, "Store": 15, "Phone": 5}
PRICES = {"Kitchen": 24, "Garden": 18, "Tools": 39, "Lighting": 45, "Paint": 28, "Furniture": 160}
MONTHS = (0.7, 0.7, 0.9, 1.1, 1.2, 1.0, 0.9, 0.8, 0.9, 1.0, 1.5, 1.8)

Row = dict[str, object]


@dataclass(frozen=True)
class Customer:
    """Who a customer is, and the habits that only their orders show."""

    number: int
    name: str
    segment: str
    signed_up: date
    days_apart: float
    channel: str
    category: str


def customer(rng: Random, number: int, name: str, signed_up: date) -> Customer:
    segment = pick(rng, SEGMENTS)
    days_apart = DAYS_APART[segment] * rng.lognormvariate(0, 0.6)
    channel = pick(rng, CHANNELS | ({"Phone": 40} if segment == "Trade" else {}))
    return Customer(number, name, segment, signed_up, days_apart, channel, rng.choice(list(PRICES)))


def order_dates(rng: Random, buyer: Customer) -> Iterator[date]:
    """Customers order at their own pace, sooner in a busy month, until they drift away."""
    day = buyer.signed_up + timedelta(0 if rng.random() < 0.7 else rng.randint(1, 14))
    while day <= EXPORTED:
        yield day
        if rng.random() < (0.2 if buyer.segment == "Consumer" else 0.07):
            return
        wait = rng.gammavariate(3, buyer.days_apart / 3)
        while wait > 0 or (buyer.segment != "Consumer" and day.weekday() > 4):
            day += timedelta(1)
            wait -= MONTHS[day.month - 1]


def status(rng: Random, day: date, channel: str) -> str:
    age = (EXPORTED - day).days
    if channel == "Store":
        return pick(rng, {"Collected": 96, "Returned": 4})
    if age < 10:
        return "Processing" if age < 4 else "Shipped"
    return pick(rng, {"Delivered": 89, "Returned": 7, "Cancelled": 4})


def lines(rng: Random, buyer: Customer, day: date) -> Iterator[Row]:
    """No category comes twice in an order, and the garden sells in spring and summer."""
    wanted = dict.fromkeys(PRICES, 1.0) | {"Furniture": 0.4}
    wanted["Garden"] = 1.2 + math.cos(2 * math.pi * (day.month - 5) / 12)
    wanted[buyer.category] *= 5
    is_trade = buyer.segment == "Trade"
    for line in range(1, min(1 + int(rng.expovariate(0.55 if is_trade else 0.9)), len(PRICES)) + 1):
        category = pick(rng, wanted)
        del wanted[category]
        extra = 0.3 if category == "Furniture" else 4 if is_trade else 0.9
        price = math.ceil(PRICES[category] * rng.lognormvariate(0, 0.45)) - 0.01
        yield {
            "line": line,
            "category": category,
            "quantity": 1 + int(rng.expovariate(1 / extra)),
            "unit_price": f"{price:.2f}",
        }


def order(rng: Random, number: int, buyer: Customer, day: date) -> Iterator[Row]:
    channel = buyer.channel if rng.random() < 0.75 else pick(rng, CHANNELS)
    shared = {
        "customer_id": f"C{buyer.number}",
        "name": buyer.name,
        "segment": buyer.segment,
        "signup_date": buyer.signed_up,
        "order_id": f"SO-{number}",
        "order_date": day,
        "channel": channel,
        "status": status(rng, day, channel),
    }
    return (shared | line for line in lines(rng, buyer, day))


def main(path: Path) -> None:
    rng = Random(SEED)
    names = [f"{first} {last}" for first in FIRST_NAMES.split() for last in LAST_NAMES.split()]
    days = sorted(rng.choices(range((EXPORTED - OPENED).days - 14), k=CUSTOMERS))
    buyers = [
        customer(rng, 1001 + place, name, OPENED + timedelta(days[place]))
        for place, name in enumerate(rng.sample(names, CUSTOMERS))
    ]
    orders = [(day, buyer) for buyer in buyers for day in order_dates(rng, buyer)]
    orders.sort(key=lambda placed: (placed[0], rng.random()))
    rows = [
        row
        for number, (day, buyer) in enumerate(orders, 20_001)
        for row in order(rng, number, buyer, day)
    ]
    write(rows, path)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("orders.csv"))
