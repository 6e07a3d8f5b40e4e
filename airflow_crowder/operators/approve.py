"""The operator that asks a person before money is spent."""

from typing import TYPE_CHECKING, Any

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Context, timezone
from airflow.sdk.execution_time.hitl import upsert_hitl_detail

from airflow_crowder.operators.base import digest_of
from airflow_crowder.operators.wait import WaitingOperator
from airflow_crowder.plugin.definition import job_address
from airflow_crowder.plugin.runs import ASK_AGAIN

if TYPE_CHECKING:
    from airflow_crowder.core.questions import Question
    from airflow_crowder.runtime.resources import Resources

_LISTED, _ID_CHARACTERS = 150, 40  # MySQL keeps 64 kB of a request's body


class ApproveSpendOperator(WaitingOperator, ApprovalOperator):
    """Shows the reserved questions and their cost as a required action. A rejection frees their budget.

    Whatever ends a wait for answers also withdraws the request, so that it holds nothing back. The questions then
    stay reserved, and the next run asks again. Other arguments are those of Airflow's ``ApprovalOperator``.

    :param response_timeout: How long to wait for a reply. After that, ``defaults`` applies, or else a rejection.
    :param poll_interval: How often the triggerer looks.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(subject="Approve this round's questions", **kwargs)

    def execute(self, context: Context) -> Any:
        from airflow_crowder.stages.approve import questions_to_approve

        ti = context["ti"]
        with self.open_job() as resources:
            if not (questions := questions_to_approve(resources)):
                return None
            self.body = self._describe(resources, questions)
            trigger = self.trigger_for(resources, self.response_timeout, str(ti.id))
        if ti.try_number > 1:  # Airflow would show the first try's text, which may be about other questions
            return self._withdraw_request(context, ASK_AGAIN)
        # ApprovalOperator.execute does the same, but then waits for nothing except the reply.
        request = self.options, self.subject, self.body, self.defaults
        upsert_hitl_detail(ti.id, *request, params=self.serialized_params, assigned_users=self.assigned_users)
        for notifier in self.notifiers:
            notifier(context)
        shown = {"up_to": questions[-1].key, "job_digest": digest_of(resources.job)}
        self.defer(trigger=trigger, method_name="execute_complete", kwargs=shown)

    def execute_complete(
        self, context: Context, event: dict[str, Any], up_to: str = "", job_digest: str = ""
    ) -> Any:
        from airflow_crowder.stages.approve import reject_questions

        if event.get("reason") == "deadline":
            event = {"chosen_options": self.defaults or [self.REJECT], "responded_at": timezone.utcnow()}
            event |= {"params_input": {}, "responded_by_user": None}
        if "reason" in event:
            return self._withdraw_request(context, event["reason"])
        if event.get("chosen_options") != [self.APPROVE]:
            with self.open_job() as resources:
                reject_questions(resources)
        elif job_digest != digest_of(self.read_job()):  # the price or the crowd may not be what was shown
            return self._withdraw_request(context, ASK_AGAIN)
        reply = ApprovalOperator.execute_complete(self, context, event)
        return {**reply, "approved_up_to": up_to}

    def _withdraw_request(self, context: Context, reason: str) -> None:
        self.log.info("The request is withdrawn, and the next run makes it anew. The cause: %s", reason)
        context["ti"].xcom_push("return_value", {"woken_by": reason})  # skipping ends the task
        self.skip(context["ti"], [task for task in self.downstream_list if not task.is_teardown])

    def _describe(self, resources: "Resources", questions: list["Question"]) -> str:
        """Write the request as Markdown. It links to the records' text, which ``forget`` could not erase here."""
        job, spending, count = resources.job, resources.ledger.spending(), len(questions)
        shares = [
            f"{len(own)} questions to the `{tier.kind}` crowd" for tier, own in job.by_tier(questions) if own
        ]
        pairs = [
            " and ".join(repr(str(side)[:_ID_CHARACTERS]) for side in (question.left, question.right))
            for question in questions[:_LISTED]
        ]
        more = [f"and {count - _LISTED} more"] if count > _LISTED else []
        return (
            f"Post {' and '.join(shares)}, at a cost of {job.cost_of(questions):.2f}? "
            f"With them, the job has committed {spending.answers} answers and {spending.money:.2f}.\n\n"
            f"**[Read the questions as the crowd will see them]({job_address(self.page_key, 'questions')})**\n\n"
            "Each asks whether two records are the same:\n\n"
            + "\n".join(f"    {line}" for line in pairs + more)  # a code block, where an id cannot be markup
        )
