import time

import pytest

from ml.training.scheduling.parallel import Task, run_tasks


@pytest.mark.parametrize("processes", [1, 2])
def test_a_task_in_parts_reports_each_part_s_curve_beside_the_forked_tasks(processes):
    def together(*paces):
        for part, pace in enumerate(paces, start=1):
            pace.report(0.5, part)
        time.sleep(0.3)  # Reports are spaced out.
        return "together"

    reports = []
    tasks = [Task(together, in_parent=True, parts=3), Task(lambda pace: "alone")]
    assert run_tasks(tasks, processes, lambda *report: reports.append(report)) == ["together", "alone"]
    assert reports[-1][1] == [[1], [2], [3]]
    assert [done for done, _ in reports] == sorted(done for done, _ in reports)
