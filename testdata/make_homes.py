"""Writes homes.csv: made-up house prices, in thousands, whose spread grows with size.

    python3 make_homes.py > homes.csv
"""

import random

random.seed(7)
PREMIUM = {"centre": 90, "harbour": 40, "hills": 0}
print("price,size,age,district")
for _ in range(200):
    size, age, district = random.randint(35, 260), random.randint(0, 80), random.choice(list(PREMIUM))
    price = 40 + 3 * size - 0.5 * age + PREMIUM[district] + random.gauss(0, 0.45 * size)
    print(f"{price:.1f},{size},{age},{district}")
