"""Fits the default BSFM when told to, with whichever release of fastrec this Python has.

It answers each line of its input with one of output: "version", "fit", or "score" for the wHR.
"""

import sys

import fastrec as fr
from fastrec.studies import huynh2019

if __name__ == "__main__":
    # The validation baskets are the last of the thesis's training baskets.
    train, later = huynh2019.split(huynh2019.prepare(fr.datasets.ta_feng()))[0].split()
    validation = later.filter(customers=train.customers, min_basket_size=4)
    model = fr.BSFM(epochs=1).fit(train)  # compiles what a first fit on a machine would
    for line in sys.stdin:
        if line == "version\n":
            print(fr.__version__, flush=True)
        elif line == "fit\n":
            model = fr.BSFM().fit(train)
            print("fitted", flush=True)
        else:
            table = fr.evaluate(model, train, validation, fit=False, metrics=["wHR(loo)"])
            print(table["wHR(loo)"].iloc[0], flush=True)
