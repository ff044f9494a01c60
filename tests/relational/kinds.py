"""Small tables of the kinds that have levels."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2021-01-04")


def dates(days):
    return (START + pd.to_timedelta(np.asarray(days), "D")).strftime("%Y-%m-%d")


def children(rng, parents, most):
    """Each child's parent, and its place there from 1."""
    parent = np.repeat(np.arange(parents), rng.integers(1, most + 1, parents))
    return parent, pd.Series(parent).groupby(parent).cumcount().to_numpy() + 1


def advancing(rng, parent, longest):
    """Days that go forwards within each parent."""
    gaps = pd.Series(rng.integers(1, longest, len(parent)))
    return gaps.groupby(parent).cumsum().to_numpy() + rng.integers(0, 300, parent[-1] + 1)[parent]


def shuffled(frame):
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def orders(customers=80):
    """Customers, their orders and the orders' lines. A product has one price."""
    rng = np.random.default_rng(0)
    customer, _ = children(rng, customers, 6)
    order, line = children(rng, len(customer), 4)
    day, product = advancing(rng, customer, 60), rng.integers(0, 12, len(order))
    return pd.DataFrame(
        {
            "customer_id": 1000 + customer[order],
            "segment": rng.choice(["home", "office"], customers)[customer[order]],
            "order_id": [f"SO-{20000 + number}" for number in order],
            "sent": dates(day + rng.integers(0, 4, len(day)))[order],
            "placed": dates(day)[order],
            "channel": rng.choice(["web", "shop", "phone"], len(day))[order],
            "line": line,
            "product": np.array(list("ABCDEFGHIJKL"))[product],
            "price": 1.25 + product,
            "quantity": rng.integers(1, 9, len(order)),
        }
    )


def visits(patients=80):
    """Patients, their numbered visits, and tests of which a visit has each at most once."""
    rng = np.random.default_rng(1)
    patient, number = children(rng, patients, 5)
    visit, place = children(rng, len(patient), 4)
    test = (place + rng.integers(0, 5, len(patient))[visit]) % 5
    return pd.DataFrame(
        {
            "patient_id": [f"PT-{7000 + each}" for each in patient[visit]],
            "born": dates(-rng.integers(7000, 30000, patients))[patient[visit]],
            "visit": number[visit],
            "ward": rng.choice(["east", "west", "north"], len(patient))[visit],
            "test": np.array(["sodium", "iron", "urea", "sugar", "lipids"])[test],
            "result": rng.normal(50, 9, len(visit)).round(1),
        }
    )


def accounts(customers=40):
    """Customers, their accounts, and the accounts' payments, all sorted by day."""
    rng = np.random.default_rng(2)
    customer, _ = children(rng, customers, 3)
    account, _ = children(rng, len(customer), 20)
    frame = pd.DataFrame(
        {
            "customer_id": 500 + customer[account],
            "account_id": 90000 + 7 * account,
            "type": rng.choice(["current", "savings"], len(customer))[account],
            "date": dates(advancing(rng, account, 30)),
            "amount": rng.gamma(2, 40, len(account)).round(2),
        }
    )
    return frame.sort_values("date", kind="stable", ignore_index=True)


def events(key="user_id", owners=60):
    """A log in the order of time."""
    rng = np.random.default_rng(3)
    seconds = np.sort(rng.choice(10**7, 10 * owners, replace=False))
    return pd.DataFrame(
        {
            "at": (START + pd.to_timedelta(seconds, "s")).strftime("%Y-%m-%d %H:%M:%S"),
            key: 40000 + 3 * rng.integers(0, owners, len(seconds)),
            "action": rng.choice(["view", "edit", "share"], len(seconds)),
        }
    )


def panel(**axes):
    """One row for each combination, with a measurement."""
    frame = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    return frame.assign(sales=np.random.default_rng(4).gamma(3, 90, len(frame)).round(2))


WEEKS = dates(7 * np.arange(12))
SALES = panel(store=range(1, 7), department=["toys", "food", "tools", "books", "pets"], week=WEEKS)
