"""Writes wages.csv, a made-up panel of workers, and sales.csv, a made-up monthly series. Run it in this folder."""

import math
import random

random.seed(7)
with open("wages.csv", "w") as out:
    out.write("worker,firm,year,trained,tenure,overtime,hours,promoted,absences,wage\n")
    premiums = [random.gauss(0, 0.15) for _ in range(12)]
    for worker in range(80):
        skill, firm, tenure = random.gauss(0, 0.3), random.randrange(12), random.randrange(6)
        trained = int(worker % 2 == 0)
        for year in range(2015, 2023):
            if random.random() < 0.15:
                firm, tenure = random.randrange(12), 0
            tenure += 1
            overtime, drive = int(random.random() < 0.4), random.gauss(0, 1)
            hours = 38 + 4 * overtime + 2 * drive + random.gauss(0, 1)
            gain = 0.04 * trained * max(0, year - 2018)
            log_wage = 2.4 + skill + premiums[firm] + 0.02 * (year - 2015) + 0.015 * tenure + 0.01 * hours + gain
            wage = math.exp(log_wage + 0.04 * drive + random.gauss(0, 0.08))
            promoted = int(random.random() < 1 / (1 + math.exp(2 - 0.15 * tenure - 0.6 * trained - 0.4 * drive)))
            absences = sum(random.random() < 0.08 * math.exp(-0.06 * tenure - skill) for _ in range(40))
            out.write(f"w{worker:02},f{firm:02},{year},{trained},{tenure},{overtime},{hours:.1f},{promoted},{absences},{wage:.2f}\n")

with open("sales.csv", "w") as out:
    out.write("date,adverts,sales\n")
    adverts, noise = [20.0] * 2, 0.0
    for month in range(120):
        adverts.append(round(random.uniform(5, 40), 1))
        noise = 0.6 * noise + random.gauss(0, 8)
        season = 15 * math.sin(2 * math.pi * month / 12)
        sales = 200 + 1.5 * adverts[-1] + 0.9 * adverts[-2] + 0.3 * adverts[-3] + season + noise
        out.write(f"{2014 + month // 12}-{month % 12 + 1:02}-01,{adverts[-1]},{sales:.1f}\n")
