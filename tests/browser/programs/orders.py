"""A report on orders, most of which are a guest's. Its last job meets a damaged price."""

import random
from operator import add
from pathlib import Path

from pyspark import SparkContext

ORDERS, CUSTOMERS = 240_000, 2_000


def write_orders():
    numbers = random.Random(1)
    with Path("orders.csv").open("w") as file:
        for order in range(ORDERS):
            customer = "guest" if numbers.random() < 0.6 else numbers.randrange(CUSTOMERS)
            price = "n/a" if order == 200_000 else numbers.randrange(100, 9000)
            file.write(f"{customer},{price},{numbers.randbytes(40).hex()}\n")


def parse(line):
    customer, price, note = line.split(",")
    return customer, (price, note)


def cents(order):
    _, (price, _) = order
    return int(price)


write_orders()
sc = SparkContext(appName="orders")
orders = sc.textFile("orders.csv", 12).map(parse).cache()
customers = sc.parallelize(["guest", *map(str, range(CUSTOMERS))], 4)
regions = customers.map(lambda customer: (customer, f"region {len(customer)}"))

sc.setJobDescription("Orders by region")
joined = orders.join(regions, 8)
by_region = joined.map(lambda pair: (pair[1][1], 1)).reduceByKey(add, 4)
by_region.saveAsTextFile("by-region")

sc.setJobDescription("The busiest region")
by_region.max(key=lambda pair: pair[1])

sc.setJobDescription("Revenue")
orders.map(cents).sum()
