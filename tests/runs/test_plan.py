from scipro_agent.runs.configs import build_solvers
from scipro_agent.runs.plan import make_plan
from scipro_agent.runs.settings import Settings
from scipro_agent.runs.store.writer import Store
from tests.support.runs import edges


def test_attempts_are_shuffled_in_pairs_and_one_repeat_ends_before_the_next(tmp_path):
    configs = build_solvers(["openai/m"], Settings(mode="both", repeats=2, baselines=False))
    with Store(tmp_path) as store:
        jobs = make_plan(edges(12), configs, store).jobs
    texts, sandboxes = jobs[::2], jobs[1::2]
    assert {job.config.solver.mode for job in texts} == {"text"}
    assert [job.key[1:] for job in texts] == [job.key[1:] for job in sandboxes]
    assert [job.key.repeat for job in texts] == [0] * 12 + [1] * 12
    drawn = [question.problem.key for question in edges(12)]
    assert [job.key.problem for job in texts[:12]] not in (drawn, drawn[::-1])
