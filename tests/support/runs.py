"""Small runs against a loopback model, through the public API."""

import functools
import os
from unittest import mock

import scipro_agent
from scipro_agent.reports.rows import attempt_rows
from scipro_agent.runs.store.reader import StoreReader
from scipro_agent.scoring.truth import Quantity, TrueValue, Truth
from scipro_agent.suites.question import Label, Problem, Question
from scipro_agent.suites.selection import Selection

FIT_THE_EDGE = """
import pandas as pd
from scipy.optimize import curve_fit
from scipy.special import expit

edc = pd.read_csv("D.csv", index_col=0).mean(axis=1)
def edge(energy, level, width, height):
    return height * expit((level - energy) / width)
start = [edc.diff().idxmin(), 0.01, edc.max()]
float(curve_fit(edge, edc.index, edc.values, start)[0][0])
"""


@functools.cache
def edges(count=1):
    """Tiny noiseless Fermi edges, each with data of its own."""
    return scipro_agent.load_questions(questions="A1", noise=0, seed=range(count), resolution=20)


def named():
    """A tiny question whose answer is a list of parts."""
    asked = Quantity("spots", "parts", "", None, ("x", "y"))
    problem = Problem(
        "spots", "", "Find the spots.", {"map.csv": b"y / x,0,9\n0,1,2\n9,3,4\n"}, (asked,)
    )
    truth = Truth({"spots": TrueValue([[1.0, 2.0], [3.0, 4.0]], "parts", 0.01, 0.01)})
    return Question(problem, truth, Label("/spots", "spots", ""))


def run_model(server, out, questions=None, *, prefix="compatible", **options):
    model = server.model(prefix)
    options = {"mode": "text", "baselines": False, "base_url": model.base_url} | options
    options.setdefault("same_model", True)  # Each server has a port of its own.
    with mock.patch.dict(os.environ, server.env):
        return scipro_agent.run(model.spec, questions or edges(), out=out, quiet=True, **options)


def rows(out):
    return attempt_rows([out], Selection())


def only_row(out):
    (row,) = rows(out)
    return row


def only_transcript(out):
    with StoreReader(out) as store:
        (key,) = store.query("SELECT solver, problem, repeat FROM attempts")
        return store.transcript(key)
