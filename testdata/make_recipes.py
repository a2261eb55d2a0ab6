"""Writes the made-up files of the manual's recipes. Run it in this folder."""

import math
import random

random.seed(11)
with open("standards.csv", "w") as out:
    out.write("conc,signal\n")
    standards = [1, 2, 5, 10, 20, 50, 100] * 3
    out.writelines(f"{conc},{12 + 48 * conc * random.gauss(1, 0.03):.1f}\n" for conc in standards)

with open("pendulum.csv", "w") as out:
    out.write("length,period,error\n")
    for step in range(10):
        length, error = 0.2 + 0.2 * step, random.choice([0.002, 0.005, 0.01])
        out.write(f"{length:.1f},{random.gauss(2 * math.pi * math.sqrt(length / 9.81), error):.3f},{error}\n")

with open("requests.csv", "w") as out:
    out.write("kb,ms\n")
    for _ in range(2000):
        kb = random.randrange(1, 500)
        out.write(f"{kb},{20 + 0.1 * kb + (5 + 0.1 * kb) * random.expovariate(1):.0f}\n")

with open("plots.csv", "w") as out:
    out.write("variety,water,crop\n")
    for variety, base in {"amber": 40, "birch": 44, "cedar": 41}.items():
        for water, gain in {"dry": 0, "wet": 6}.items():
            out.writelines(f"{variety},{water},{random.gauss(base + gain, 2.5):.1f}\n" for _ in range(6))
