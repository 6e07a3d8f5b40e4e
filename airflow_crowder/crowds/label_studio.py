"""A Label Studio project as the crowd."""

import html
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

from airflow_crowder.config.crowds import Address, CrowdSettings
from airflow_crowder.config.job import Job
from airflow_crowder.core.errors import InputError
from airflow_crowder.core.questions import Answer, Question, State, Vote
from airflow_crowder.crowds.base import Access, Crowd, Receipt, Task
from airflow_crowder.crowds.label_studio_api import LabelStudioApi, NotFound

Json = dict[str, Any]

_CHOICES = {"Same": Answer.YES, "Different": Answer.NO, "Unsure": Answer.UNSURE}
_LAYOUT = """<View>
  <Header value="Are these two records the same?"/>
  <View style="display: grid; grid-template-columns: 1fr 1fr; gap: 2em; white-space: pre-wrap">
    <Text name="left" value="$left"/>
    <Text name="right" value="$right"/>
  </View>
  <Choices name="answer" toName="left" choice="single" required="true" showInline="true">
    <Choice value="Same" hotkey="y"/><Choice value="Different" hotkey="n"/><Choice value="Unsure" hotkey="u"/>
  </Choices>
</View>"""


class LabelStudioSettings(CrowdSettings):
    url: Address | None = None

    usual_batch_size = 50
    outside = True

    def connect(self, job: Job, access: Access | None) -> Crowd:
        access = access or Access()
        url = access.url or self.url or os.environ.get("LABEL_STUDIO_URL")
        token = access.token or os.environ.get("LABEL_STUDIO_API_KEY")
        if not url or not token:
            raise InputError(
                "`crowd`: Label Studio needs an address and a token. Name a `crowd_conn_id` in the DAG, or set "
                "`crowd.url` and the variable LABEL_STUDIO_API_KEY."
            )
        return LabelStudioCrowd(LabelStudioApi(url, token), job.name, job.instructions)


class LabelStudioCrowd(Crowd):
    """Posts each question as a task of the job's project. Its reference is ``PROJECT/TASK``, both as numbers."""

    revisable = True

    def __init__(self, api: LabelStudioApi, job: str, instructions: str) -> None:
        self._api, self._instructions = api, instructions
        # A title holds 50 characters.
        self._title = (
            f"Crowder: {job if len(job) <= 41 else job[:32] + '-' + blake2b(job.encode()).hexdigest()[:8]}"
        )

    def post(self, tasks: Sequence[Task]) -> Iterator[Receipt]:
        """Creates the tasks one by one, which every edition does before it replies.

        The paid editions run a bulk import in the background, and offer no list of the imports under way. A run
        that was killed during one could therefore not tell whether to post again.
        """
        if not tasks:
            return
        project = self._set_up_project()
        there = self._tasks([project["id"]])
        settings = {"project": project["id"], "overlap": project["maximum_annotations"]}
        for task in tasks:
            key = task.question.key
            copies = there[key] or [self._api.call("POST", "tasks/", json={"data": _data(task), **settings})]
            yield Receipt(key, f"{project['id']}/{copies[0]['id']}")

    def collect(self, questions: Sequence[Question]) -> Iterator[Vote]:
        there = self._tasks_of(questions)
        for question in questions:
            for user, answer in _answers(there[question.key]).items():
                yield Vote(question.key, str(user), f"annotator {user}", answer)

    def cancel(self, questions: Sequence[Question]) -> Iterator[str]:
        """Marks each unanswered task as done rather than deleting it, so that an answer on its way is not lost."""
        there = self._tasks_of(questions)
        for key in (question.key for question in questions if not _answers(there[question.key])):
            self._close(there[key])
            yield key

    def erase(self, questions: Sequence[Question]) -> list[str]:
        there = self._tasks_of(questions)
        for task in (task for question in questions for task in there[question.key]):
            self._api.call("DELETE", f"tasks/{task['id']}/")
        return []

    def settle(self, questions: Sequence[Question], votes: Sequence[Vote]) -> Iterator[str]:
        """A question lapses if its task was deleted, or closed without a usable answer.

        A request that outlived its run can leave a question with two tasks. The surplus one is closed here.
        """
        there = self._tasks_of(questions)
        for question in questions:
            copies, answered = there[question.key], _answers(there[question.key])
            still_open = [task for task in copies if not task["is_labeled"]]
            if len(copies) > 1:
                self._close(still_open if answered else still_open[1:])
            if not still_open and not answered:
                yield question.key

    def _close(self, tasks: list[Json]) -> None:
        for task in tasks:
            self._api.call("PATCH", f"tasks/{task['id']}/", json={"is_labeled": True})

    def _project(self) -> Json | None:
        projects = self._api.pages("projects/", "results", title=self._title)
        ours = (project for project in projects if project["title"] == self._title)
        return min(ours, key=lambda project: project["id"], default=None)

    def _set_up_project(self) -> Json:
        instructions = {
            "expert_instruction": html.escape(self._instructions),
            "show_instruction": bool(self._instructions),
        }
        if project := self._project():
            if self._instructions and project["expert_instruction"] != instructions["expert_instruction"]:
                self._api.call("PATCH", f"projects/{project['id']}/", json=instructions)
            return project
        settings = {"title": self._title, "label_config": _LAYOUT, "maximum_annotations": 1, **instructions}
        return self._api.call("POST", "projects/", json=settings)

    def _tasks(self, projects: Iterable[int]) -> defaultdict[str, list[Json]]:
        """The tasks of these projects by their question's key. A key may have several."""
        found = defaultdict(list)
        for project in projects:
            try:
                for task in self._api.pages("tasks/", "tasks", project=project, fields="all"):
                    found[task["data"].get("crowder_key")].append(task)
            except NotFound:
                # Only the server's own list of projects shows that this one was deleted.
                if any(
                    other["id"] == project for other in self._api.pages("projects/", "results", ids=project)
                ):
                    raise
        return found

    def _tasks_of(self, questions: Sequence[Question]) -> defaultdict[str, list[Json]]:
        projects = {int(question.reference.partition("/")[0]) for question in questions if question.reference}
        if any(question.state == State.RESERVED for question in questions) and (project := self._project()):
            projects.add(project["id"])
        return self._tasks(sorted(projects))


def _data(task: Task) -> dict[str, str]:
    left, right = (
        "\n".join(f"{row[0]}: {row[side]}" for row in task.rows).replace("\0", " ") for side in (1, 2)
    )
    return {"crowder_key": task.question.key, "left": left, "right": right}


def _answers(tasks: list[Json]) -> dict[int, Answer]:
    """Each annotator's last answer. A skip, or a choice that is not ours, is no answer."""
    found = {}
    for annotation in sorted((a for task in tasks for a in task["annotations"] or ()), key=lambda a: a["id"]):
        results = annotation["result"] or ()
        chosen = [choice for result in results for choice in result.get("value", {}).get("choices", ())]
        if len(chosen) == 1 and chosen[0] in _CHOICES and not annotation["was_cancelled"]:
            found[annotation["completed_by"]] = _CHOICES[chosen[0]]
    return found
