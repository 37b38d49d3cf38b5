"""A short run of the fault harness. The long one, in `benchmarks/`, alone judges how soon work resumes."""

from concurrent.futures import ThreadPoolExecutor

from tests.harness import faults
from tests.harness.stacks import STACKS
from tests.harness.trial import Trial, without_faults
from tests.harness.work import plan

SEED = 3
# Each of these waits out a worker's silence, as the pause in a transaction does too.
SLOW = {"sqlite": [faults.pause_worker, faults.kill_scheduler], "postgresql": [faults.pause_worker, faults.kill_worker]}
HARM = [
    "UPDATE smears_cell SET label = '' WHERE smear_id = {smear}",
    "UPDATE smears_cell SET image_id = (SELECT MIN(image_id) FROM smears_cell WHERE smear_id = {smear}),"
    " box = '[1, 1, 9, 9]' WHERE smear_id = {smear}",
    "UPDATE smears_original SET sha256 = id WHERE smear_id = {smear}",
    "UPDATE smears_smear SET status = 'failed' WHERE id = {smear}",
]
NOTICED = ["edit is lost", "cell is doubled", "upload is lost", "ended failed", "differs from the run", "verify: Smear"]


def test_nothing_is_lost_to_faults_on_either_stack_and_the_checks_would_notice(tmp_path):
    orders = plan(SEED, rounds=8)

    def run(name):
        with faults.small_disk(200) as disk, STACKS[name](disk, tmp_path) as stack:
            chosen, trial = [each for each in faults.faults_of(stack) if each not in SLOW[name]], Trial(stack)
            list(trial.run(orders[: len(chosen)], chosen, SEED))
            assert trial.problems(reference.result()) == []
            if name == "sqlite":
                for statement in HARM:
                    stack.query(statement.format(smear=trial.ledger["S0"].smear))
                found = "\n".join(trial.problems(reference.result()))
                assert [problem for problem in NOTICED if problem not in found] == []

    with ThreadPoolExecutor() as pool:
        reference = pool.submit(without_faults, orders, tmp_path / "reference")
        list(pool.map(run, STACKS))
