"""Simulated databases, each with the names and habits of a well-known one."""

import numpy as np
import pandas as pd

from tests.database.maker import ids, table


def northwind(m):
    codes = ["".join(m.pick(list("ABCDEFGHIKLMNOPRSTU"), 5)) for _ in range(90)]
    customers = table(
        CustomerID=codes,
        CompanyName=m.labels(90),
        ContactName=m.fake("name", 90),
        Address=m.fake("street_address", 90),
    )
    buyers = customers.iloc[m.numbers(90, 800) - 1]
    order, _, product = m.lines(ids(800, 10248), ids(77))
    return {
        "Categories": table(CategoryID=ids(8), CategoryName=m.labels(8)),
        "Customers": customers,
        "Employees": table(
            EmployeeID=ids(9),
            LastName=m.fake("last_name", 9),
            ReportsTo=[2, None, 2, 2, 2, 5, 5, 2, 5],
        ),
        "Order Details": table(
            OrderID=order, ProductID=product, Quantity=m.numbers(77, len(order))
        ),
        "Orders": table(
            OrderID=ids(800, 10248),
            CustomerID=buyers.CustomerID,
            EmployeeID=m.numbers(9, 800),
            OrderDate=m.dates(800),
            ShipVia=m.numbers(3, 800),
            ShipName=buyers.CompanyName,
            ShipAddress=buyers.Address,
        ),
        "Products": table(
            ProductID=ids(77),
            ProductName=m.labels(77),
            SupplierID=m.numbers(29, 77),
            CategoryID=m.numbers(8, 77),
            ReorderLevel=m.numbers(8, 77),
        ),
        "Shippers": table(
            ShipperID=ids(3),
            CompanyName=["Speedy Express", "United Package", "Federal Shipping"],
            Phone=["(503) 555-9831", "(503) 555-3199", "(503) 555-9931"],
        ),
        "Suppliers": table(
            SupplierID=ids(29), CompanyName=m.labels(29), ContactName=m.fake("name", 29)
        ),
    }


def stack_exchange(m):
    users, posts = (np.sort(m.rng.choice(ids(n + n // 8), n, replace=False)) for n in (300, 900))
    is_answer = m.rng.random(900) < 0.6
    answers = pd.Series(m.rng.permutation(posts[is_answer])).reindex(range(900))
    return {
        "Badges": table(Id=ids(900), UserId=m.pick(users, 900), Class=m.numbers(3, 900)),
        "Comments": table(
            Id=ids(1500),
            PostId=m.pick(posts, 1500),
            Score=m.numbers(20, 1500),
            UserId=m.pick(users, 1500, blank=0.03),
        ),
        "PostHistory": table(
            Id=ids(2000),
            PostHistoryTypeId=m.numbers(12, 2000),
            PostId=m.pick(posts, 2000),
            UserId=m.pick(users, 2000),
        ),
        "PostLinks": table(
            Id=ids(80),
            PostId=m.pick(posts, 80),
            RelatedPostId=m.pick(posts, 80),
            LinkTypeId=m.numbers(3, 80),
        ),
        "Posts": table(
            Id=posts,
            PostTypeId=1 + is_answer,
            AcceptedAnswerId=answers.mask(is_answer),
            ParentId=m.pick(posts[~is_answer], 900).where(is_answer),
            ViewCount=m.numbers(900, 900),
            LastEditorUserId=m.pick(users, 900, blank=0.6),
            OwnerUserId=m.pick(users, 900, blank=0.02),
        ),
        "Users": table(
            Id=users,
            Reputation=m.numbers(300, 300),
            DisplayName=m.fake("user_name", 300),
            AccountId=m.rng.choice(10**6, 300, replace=False),
        ),
        "Votes": table(
            Id=ids(3000),
            PostId=m.pick(ids(1012), 3000),
            VoteTypeId=m.numbers(3, 3000),
            UserId=m.pick(users, 3000, blank=0.9),
        ),
    }


def olist(m):
    customers, orders, products, sellers = (m.hashes(n) for n in (500, 500, 150, 40))
    categories = ["beleza_saude", "automotivo", "brinquedos", "telefonia", "perfumaria", "bebes"]
    order, place, product = m.lines(orders, products)
    paid, sequence, _ = m.lines(orders, products)
    return {
        "olist_customers_dataset": table(
            customer_id=customers,
            customer_unique_id=m.hashes(500),
            customer_zip_code_prefix=m.numbers(99999, 500),
        ),
        "olist_order_items_dataset": table(
            order_id=order,
            order_item_id=place,
            product_id=product,
            seller_id=m.pick(sellers, len(order)),
            price=m.prices(len(order)),
        ),
        "olist_order_payments_dataset": table(
            order_id=paid,
            payment_sequential=sequence,
            payment_installments=m.numbers(10, len(paid)),
        ),
        "olist_order_reviews_dataset": table(
            review_id=m.hashes(480), order_id=orders[:480], review_score=m.numbers(5, 480)
        ),
        "olist_orders_dataset": table(
            order_id=orders,
            customer_id=m.rng.permutation(customers),
            order_purchase_timestamp=m.dates(500),
        ),
        "olist_products_dataset": table(
            product_id=products,
            product_category_name=m.pick(categories, 150, blank=0.02),
            product_weight_g=m.numbers(900, 150),
        ),
        "olist_sellers_dataset": table(seller_id=sellers, seller_city=m.fake("city", 40)),
        "product_category_name_translation": table(
            product_category_name=categories,
            product_category_name_english=[
                "health",
                "auto",
                "toys",
                "telephony",
                "perfumery",
                "baby",
            ],
        ),
    }


def tpch(m):
    supply = table(
        ps_partkey=np.repeat(ids(100), 2),
        ps_suppkey=ids(200) * 7 % 30 + 1,
        ps_availqty=m.numbers(100, 200),
    )
    order, place, supplied = m.lines(ids(500) * 4, 200)
    return {
        "customer": table(
            c_custkey=ids(100),
            c_name=[f"Customer#{n:09}" for n in ids(100)],
            c_nationkey=m.numbers(25, 100) - 1,
        ),
        "lineitem": table(
            l_orderkey=order,
            l_partkey=supply.ps_partkey[supplied],
            l_suppkey=supply.ps_suppkey[supplied],
            l_linenumber=place,
            l_quantity=m.numbers(30, len(order)),
        ),
        "nation": table(
            n_nationkey=ids(25, 0), n_name=m.fake("country", 25), n_regionkey=ids(25) % 5
        ),
        "orders": table(
            o_orderkey=ids(500) * 4, o_custkey=m.numbers(100, 500), o_orderdate=m.dates(500)
        ),
        "part": table(p_partkey=ids(100), p_name=m.labels(100), p_size=m.numbers(25, 100)),
        "partsupp": supply,
        "region": table(
            r_regionkey=ids(5, 0), r_name=["AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"]
        ),
        "supplier": table(
            s_suppkey=ids(30), s_nationkey=m.numbers(25, 30) - 1, s_phone=m.fake("phone_number", 30)
        ),
    }


def instacart(m):
    order, place, product = m.lines(ids(600), ids(200))
    return {
        "aisles": table(aisle_id=ids(23), aisle=m.labels(23)),
        "order_products__prior": table(
            order_id=order,
            product_id=product,
            add_to_cart_order=place,
            reordered=m.numbers(2, len(order)) - 1,
        ),
        "orders": table(
            order_id=ids(600),
            user_id=np.repeat(ids(200), 3),
            order_number=ids(600, 0) % 3 + 1,
            order_hour_of_day=m.numbers(23, 600),
        ),
        "products": table(
            product_id=ids(200), product_name=m.labels(200), aisle_id=m.numbers(23, 200)
        ),
    }


def staff_records(m):
    staff, jobs = ids(100, 100), ["AD_PRES", "IT_PROG", "SA_REP", "ST_CLERK", "FI_MGR"]
    return {
        "departments": table(
            department_id=ids(10) * 10, department_name=m.labels(10), manager_id=staff[::10]
        ),
        "dependents": table(
            dependent_id=ids(60), first_name=m.fake("first_name", 60), employee_id=m.pick(staff, 60)
        ),
        "employees": table(
            employee_id=staff,
            last_name=m.fake("last_name", 100),
            position=m.pick(jobs, 100),
            bonus=m.numbers(4, 100) * 10,
            manager_id=m.pick(staff[:9], 100, blank=0.05),
            department_id=m.pick(ids(10) * 10, 100, blank=0.02),
        ),
        "jobs": table(job_id=jobs, job_title=m.labels(5)),
        "salaries": table(
            employee_id=np.repeat(staff, 3), year=np.tile(ids(3, 2020), 100), amount=m.prices(300)
        ),
    }


def web_shop(m):
    """Plain `id` columns, as a web framework writes them."""
    addresses = table(
        id=ids(400), user_id=np.repeat(ids(200), 2), street=m.fake("street_address", 400)
    )
    sent = addresses.iloc[m.numbers(400, 600) - 1]
    paid = m.numbers(600, 700)
    return {
        "addresses": addresses,
        "orders": table(
            id=ids(600), user_id=sent.user_id, shipping_address_id=sent.id, placed_at=m.dates(600)
        ),
        "payments": table(
            id=ids(700), user_id=sent.user_id.iloc[paid - 1], order_id=paid, amount=m.prices(700)
        ),
        "profiles": table(user_id=ids(200), theme=m.pick(["dark", "light"], 200)),
        "refunds": table(id=[], payment_id=[], amount=[]),
        "users": table(
            id=ids(200),
            email=m.fake("email", 200),
            default_address_id=ids(200) * 2,
            referred_by=m.pick(ids(60), 200, blank=0.7),
        ),
        "warnings": table(id=ids(3), user_id=[17, 3, 120], level=[1, 3, 2]),
    }


def hospital(m):
    patient, stay = m.numbers(200, 500), m.numbers(500, 1500)
    tables = {
        "ADMISSIONS": table(SUBJECT_ID=patient, HADM_ID=ids(500, 1001), ADMITTIME=m.dates(500)),
        "D_LABITEMS": table(ITEMID=ids(50, 50800), LABEL=m.labels(50)),
        "DIAGNOSES": table(SUBJECT_ID=patient.repeat(2), HADM_ID=ids(500, 1001).repeat(2)),
        "LABEVENTS": table(
            SUBJECT_ID=patient[stay - 1],
            HADM_ID=pd.Series(stay + 1000).mask(stay % 5 == 0),
            ITEMID=m.pick(ids(50, 50800), 1500),
        ),
        "PATIENTS": table(SUBJECT_ID=ids(200), GENDER=m.pick(["F", "M"], 200)),
    }
    return {name: pd.concat([table(ROW_ID=ids(len(t))), t], axis=1) for name, t in tables.items()}


def bank(m):
    clients = ids(240) + ids(240) ** 2 // 100
    return {
        "accounts": table(account_id=ids(200), district_id=m.numbers(20, 200), date=m.dates(200)),
        "cards": table(card_id=ids(60), disp_id=m.rng.permutation(clients)[:60]),
        "clients": table(client_id=clients, birth_date=m.dates(240)),
        "disp": table(disp_id=clients, client_id=clients, account_id=[*ids(200), *ids(40)]),
        "districts": table(district_id=ids(20), name=m.fake("city", 20), cities=m.numbers(9, 20)),
    }


def racing(m):
    race, driver = (
        ids(40).repeat(12),
        np.concatenate([m.rng.permutation(ids(30))[:12] for _ in range(40)]),
    )
    stopped, stop, _ = m.lines(range(300), 9)
    return {
        "drivers": table(
            driverId=ids(30), number=m.numbers(40, 30), surname=m.fake("last_name", 30)
        ),
        "races": table(raceId=ids(40), name=m.labels(40), date=m.dates(40)),
        "results": table(
            resultId=ids(480),
            raceId=race,
            driverId=driver,
            teamId=m.numbers(6, 480),
            laps=m.numbers(40, 480),
        ),
        "stops": table(raceId=race[stopped], driverId=driver[stopped], stop=stop),
        "team_points": table(
            raceId=ids(40).repeat(6), teamId=np.tile(ids(6), 40), points=m.prices(240)
        ),
        "teams": table(
            teamId=ids(6), name=["McLaren", "Williams", "Ferrari", "Jordan", "Haas", "Prost"]
        ),
    }
