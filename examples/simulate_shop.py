"""Write shop/: the simulated tables of a kitchen and garden shop that does not exist.

python examples/simulate_shop.py [FOLDER [CUSTOMERS]]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from random import Random

from simulate_customers import FIRST_NAMES, LAST_NAMES, email, pick, write

CUSTOMERS = 400
STAFF = 12
SEED = 13
OPENED = date(2023, 1, 1)
EXPORTED = date(2025, 6, 30)

SEGMENTS = {"Consumer": 78, "Trade": 22}
CHANNELS = {"Consumer": {"Web": 70, "Store": 25, "Phone": 5}, "Trade": {"Web": 30, "Phone": 70}}
METHODS = {"Consumer": {"Card": 75, "Wallet": 25}, "Trade": {"Card": 30, "Transfer": 70}}
RANGE = {
    "Kitchen": {"Kettle": 29, "Frying pan": 34, "Bread knife": 18, "Teapot": 15, "Scales": 12},
    "Garden": {"Spade": 24, "Hose": 21, "Watering can": 9, "Compost": 6, "Shears": 17},
    "Tools": {"Drill": 79, "Hammer": 13, "Tape measure": 5, "Saw": 19, "Ladder": 64},
    "Lighting": {"Desk lamp": 27, "Floor lamp": 69, "Lantern": 22, "Bulbs": 8},
    "Furniture": {"Stool": 45, "Bench": 139, "Bookcase": 99, "Table": 219, "Chair": 59},
}

Row = dict[str, object]


def money(cents: int) -> str:
    return f"{cents / 100:.2f}"


class Shop:
    def __init__(self, customers: int) -> None:
        self.rng, self.emails = Random(SEED), set[str]()
        self.tables: dict[str, list[Row]] = defaultdict(list)
        self.products: list[tuple[int, str, int]] = []  # key, category and price in cents
        self.stock()
        self.hire()
        days = sorted(self.rng.choices(range((EXPORTED - OPENED).days - 30), k=customers))
        orders = [
            order
            for number, day in enumerate(days, 1001)
            for order in self.sign_up(f"C{number}", OPENED + timedelta(day))
        ]
        for number, order in enumerate(sorted(orders), 20_001):
            self.sell(number, *order)

    def add(self, table: str, **cells: object) -> None:
        self.tables[table].append(cells)

    def person(self) -> Row:
        first, last = self.rng.choice(FIRST_NAMES.split()), self.rng.choice(LAST_NAMES.split())
        return {"name": f"{first} {last}", "email": email(self.rng, first, last, self.emails)}

    def stock(self) -> None:
        for number, (category, prices) in enumerate(RANGE.items(), 1):
            self.add("categories", category_id=number, category=category)
            for product, price in prices.items():
                key, cents = 101 + len(self.products), 100 * price + 99
                self.products.append((key, category, cents))
                cells = {"product": product, "category_id": number, "list_price": money(cents)}
                self.add("products", product_id=key, **cells)

    def hire(self) -> None:
        """The first is the manager, and the next two lead the others."""
        for key in range(1, STAFF + 1):
            boss = "" if key == 1 else 1 if key <= 3 else self.rng.randint(2, 3)
            hired = OPENED - timedelta(70 * (STAFF - key) + self.rng.randrange(60))
            self.add("staff", staff_id=key, **self.person(), hired_on=hired, manager_id=boss)

    def sign_up(self, key: str, day: date) -> Iterator[tuple[date, str, str, str]]:
        """Some never order. The others do at their own pace, until they drift away."""
        rng, segment = self.rng, pick(self.rng, SEGMENTS)
        self.add("customers", customer_id=key, **self.person(), segment=segment, signup_date=day)
        pace = (50 if segment == "Trade" else 110) * rng.lognormvariate(0, 0.4)
        favourite, day = rng.choice(list(RANGE)), day + timedelta(rng.randrange(10))
        while day <= EXPORTED and rng.random() > (0.1 if segment == "Trade" else 0.2):
            yield day, key, segment, favourite
            day += timedelta(1 + round(rng.gammavariate(3, pace / 3)))

    def sell(self, key: int, day: date, customer: str, segment: str, favourite: str) -> None:
        rng, total = self.rng, 0
        wanted = {
            (product, cents): (5 if category == favourite else 1) / cents**0.5
            for product, category, cents in self.products
        }
        for line in range(1, min(2 + int(rng.expovariate(0.8)), 7)):
            product, cents = chosen = pick(rng, wanted)
            del wanted[chosen]
            quantity = 1 + int(rng.expovariate(0.4 if segment == "Trade" else 1.5))
            total += quantity * cents
            cells = {"product_id": product, "quantity": quantity, "unit_price": money(cents)}
            self.add("lines", order_id=key, line=line, **cells, amount=money(quantity * cents))
        channel = pick(rng, CHANNELS[segment])
        clerk = "" if channel == "Web" else rng.randint(2, STAFF)
        cells = {"customer_id": customer, "staff_id": clerk, "order_date": day, "channel": channel}
        self.add("orders", order_id=key, **cells, total=money(total))
        self.pay(key, day, total, pick(rng, METHODS[segment]))

    def pay(self, order: int, day: date, total: int, method: str) -> None:
        """A large order may start with a deposit."""
        parts = [(day + timedelta(self.rng.randint(1, 30) * (method == "Transfer")), total)]
        if total > 10_000 and self.rng.random() < 0.5:
            deposit = 1000 * self.rng.randint(1, total // 2000)
            parts = [(day, deposit), (day + timedelta(self.rng.randint(7, 30)), total - deposit)]
        for paid_on, cents in parts:
            key = f"P{len(self.tables['payments']) + 1:06d}"
            cells = {"paid_on": paid_on, "method": method, "amount": money(cents)}
            self.add("payments", payment_id=key, order_id=order, **cells)


def main(folder: Path, customers: int) -> None:
    folder.mkdir(exist_ok=True)
    for name, rows in Shop(customers).tables.items():
        write(rows, folder / f"{name}.csv")


if __name__ == "__main__":
    where = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("shop")
    main(where, int(sys.argv[2]) if sys.argv[2:] else CUSTOMERS)
