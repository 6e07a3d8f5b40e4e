"""Requests to a language model through Pydantic AI, with their retries and their cost.

It uses the library's direct interface. An ``Agent`` would pay for further requests after a bad reply, and look for
new releases on the internet.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from decimal import ROUND_UP, Decimal
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import anyio
from anyio.from_thread import start_blocking_portal
from pydantic_ai import ModelRequest, ModelResponse, ModelSettings, exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.providers import infer_provider_class

from airflow_crowder.core.errors import CrowderError, InputError
from airflow_crowder.crowds.base import Access
from airflow_crowder.crowds.concurrent import KEPT
from airflow_crowder.crowds.llm_limits import Allowance, Pace
from airflow_crowder.crowds.llm_prompt import BLANK_QUESTION, REPLY_SCHEMA

if TYPE_CHECKING:
    from airflow_crowder.crowds.llm import LlmSettings

log = logging.getLogger(__name__)

_FIRST_WAIT, _LONGEST_WAIT, _LONGEST_HOLD = 1.0, 30, 300  # seconds
_MOST_LOST = 2  # replies to one question, since each may be billed
_BUSY = (exceptions.ModelRateLimitError, exceptions.ModelUnavailableError)
_REFUSED = (exceptions.ModelRequestRejectedError, exceptions.ModelQuotaExceededError)
_UNANSWERABLE = (exceptions.ModelContextWindowExceededError, exceptions.ContentFilterError)
_CUT_OFF, _NO_REPLY = "Its reply was cut off. Raise `max_tokens`.", "No reply came."


class Reply(NamedTuple):
    """A reply's text, what it cost with any that were lost, and what to say if the text holds no answer."""

    text: str
    cost: Decimal
    problem: str = "Its reply was none of the three answers."


def open_model(settings: "LlmSettings", access: Access) -> Model:
    """Build the job's model: at its ``url``, or else from the connection, or else from the environment."""

    def provider_at_url(name: str) -> Any:
        provider: Any = infer_provider_class(name)
        return provider(base_url=settings.url)

    try:
        if settings.url:
            return infer_model(settings.model, provider_at_url)
        return (access.language_model or infer_model)(settings.model)
    except (exceptions.UserError, ImportError, TypeError, ValueError) as error:
        cause = (
            str(error).partition(" or pass it via")[0].rstrip(".")
        )  # the rest is about the library's own API
        raise InputError(f"`crowd`: cannot use the model {settings.model!r}. {cause}.") from None


class Client:
    """Sends requests to one model, within the limits in its settings.

    :param capped: Whether a batch may cost no more than ``price`` times its size.
    """

    def __init__(self, model: Model, settings: "LlmSettings", capped: bool) -> None:
        self._model, self._settings = model, settings
        self._pace, self._allowance = Pace(settings.requests_per_minute), Allowance(settings.price, capped)
        self._tried = self._stopped = False
        self._answered = 0.0  # when the latest request that got a reply was sent
        self._parameters = ModelRequestParameters(
            output_mode="native" if model.profile.get("supports_json_schema_output") else "prompted",
            output_object=OutputObjectDefinition(REPLY_SCHEMA, "reply", strict=True),
        )
        self._limits = ModelSettings(
            max_tokens=settings.max_tokens,
            request_timeout=settings.timeout_seconds,
            max_retries=0,  # the SDK's own would pass the rate limit and the allowance
        )
        if settings.temperature is not None:
            self._limits["temperature"] = settings.temperature

    @contextmanager
    def batch(self, size: int) -> Iterator[Callable[[str, str], Reply | None]]:
        """Yield a function of instructions and a message, which any thread may call, ``size`` times in all.

        It returns ``None`` where the question must wait for another batch.
        """
        self._allowance.refill(size)
        self._stopped = False
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(self._model):
            self._alone = portal.call(anyio.Lock)
            try:
                yield partial(portal.call, self._ask)
            finally:
                self._stopped = True  # after Ctrl+C, the calls that closing breaks must not be retried
        if self._allowance.underpriced:
            raise InputError(
                f"`crowd`: a reply of {self._settings.model} cost {self._allowance.dearest:f} dollars, and "
                f"`price` is {self._settings.price:f}. Raise it, so that the budget holds. {KEPT}"
            )

    async def _ask(self, instructions: str, message: str) -> Reply | None:
        """Request until there is a reply. If the server fails on this question alone, that is an empty one."""
        price, lost, failures, failed_at = self._settings.price, 0, 0, 0.0
        while True:
            try:
                response = await self._request(instructions, message)
                break
            except _UNANSWERABLE as error:
                log.warning("A question counts as unsure: %s", self._describe(error))
                return Reply("", (lost + 1) * price, "It refused the question, or that was too long for it.")
            except exceptions.AgentRunError as error:
                if self._stopped:
                    return None
                if _is_final(error):
                    raise self._stop(error) from None
                # While it answers others, a busy server is only making this question queue.
                failures = 1 if isinstance(error, _BUSY) and self._answered > failed_at else failures + 1
                lost, failed_at = lost + _may_be_billed(error), time.monotonic()
                if failures > self._settings.retries or lost == _MOST_LOST:
                    return Reply("", lost * price + await self._probe(instructions, error), _NO_REPLY)
                await self._wait(error, failures)
        if response is None:
            return Reply("", lost * price, _NO_REPLY) if lost and not self._stopped else None
        reply = Reply(response.text or "", lost * price + self._cost(response))
        return reply._replace(problem=_CUT_OFF) if response.finish_reason == "length" else reply

    async def _probe(self, instructions: str, error: exceptions.AgentRunError) -> Decimal:
        """Ask about two blank records, and return the cost. If that fails too, the fault is not the question's."""
        if not isinstance(error, _BUSY) and not _never_sent(error):
            with suppress(exceptions.AgentRunError):
                if response := await self._request(instructions, BLANK_QUESTION):
                    log.warning("A question counts as unsure: %s", self._describe(error))
                    return self._cost(response)
        raise self._stop(error) from None

    async def _request(self, instructions: str, message: str) -> ModelResponse | None:
        """Send one request. The first goes alone, as it shows whether the key works and what a reply costs."""
        request = ModelRequest.user_text_prompt(message, instructions=instructions)
        async with self._alone:
            if not self._stopped:
                await self._pace.turn()
            if not self._tried:
                self._tried = True
                return await self._send(request)
        return await self._send(request)

    async def _send(self, request: ModelRequest) -> ModelResponse | None:
        if self._stopped or (taken := self._allowance.take()) is None:
            return None
        sent = time.monotonic()
        try:
            response = await model_request(
                self._model,
                [request],
                model_settings=self._limits,
                model_request_parameters=self._parameters,
                instrument=False,  # traces would carry the records to a further host
            )
        except exceptions.AgentRunError as error:
            billed = _may_be_billed(error) or isinstance(error, _UNANSWERABLE)
            self._allowance.settle(taken, billed * self._settings.price)
            raise
        self._allowance.settle(taken, self._cost(response))
        self._answered = max(self._answered, sent)
        return response

    async def _wait(self, error: exceptions.AgentRunError, failures: int) -> None:
        asked = getattr(error, "retry_after", None)
        seconds = asked or min(_FIRST_WAIT * 2 ** (failures - 1), _LONGEST_WAIT)
        log.info("Trying again in %.0f s: %s", seconds, self._describe(error))
        if asked or isinstance(error, _BUSY):
            self._pace.hold(seconds)
        else:
            await anyio.sleep(seconds)

    def _cost(self, response: ModelResponse) -> Decimal:
        """What a reply states, or else what its tokens cost by the library's own list, or else ``price``."""
        cost = response.usage.cost
        if not cost and response.usage.input_tokens:
            with suppress(LookupError, ValueError):
                cost = response.cost().total_price
        return cost.quantize(Decimal("1e-6"), ROUND_UP) if cost and cost > 0 else self._settings.price

    def _stop(self, error: exceptions.AgentRunError) -> CrowderError:
        self._stopped = True
        if isinstance(error, exceptions.ModelAuthenticationError):
            advice = "Check the key, in the connection or in the provider's variable"
        elif isinstance(error, exceptions.ModelNotFoundError):
            advice = "Check the model's name, and the address, which often ends in /v1"
        elif isinstance(error, exceptions.ModelRequestTimeout):
            return CrowderError(
                f"{self._describe(error)}. Raise `timeout_seconds`, or lower `concurrency`. {KEPT}"
            )
        else:
            return CrowderError(f"{self._describe(error)}. {KEPT}")
        return InputError(f"`crowd`: {self._describe(error)}. {advice}. {KEPT}")

    def _describe(self, error: exceptions.AgentRunError) -> str:
        """Say what went wrong. The error's own text has the whole body, which may echo the request or the key."""
        model = (
            f"{self._settings.model} at {self._settings.url}" if self._settings.url else self._settings.model
        )
        if isinstance(error, exceptions.ModelRequestTimeout):
            return f"{model} did not reply within {error.timeout:g} s"
        if _never_sent(error):
            return f"{model} cannot be reached"
        if not (status := _status(error)):
            return f"{model} gave no usable reply ({type(error).__name__})"
        body = getattr(error, "body", None)
        said = body.get("error", body) if isinstance(body, dict) else None
        said = said.get("message") if isinstance(said, dict) else said
        if not said or isinstance(
            error, exceptions.ModelAuthenticationError
        ):  # which may quote part of the key
            return f"{model} answered {status}"
        key = getattr(getattr(self._model, "client", None), "api_key", None)
        said = str(said).replace(key, "***") if key else str(said)
        return f"{model} answered {status}: {said[:200]!r}"


def _status(error: exceptions.AgentRunError) -> int:
    """Return the HTTP status, or 0 if none came. That of a redirect is only on the SDK's own error."""
    return getattr(error, "status_code", 0) or getattr(error.__cause__, "status_code", 0)


def _is_final(error: exceptions.AgentRunError) -> bool:
    """Whether trying again cannot help, or not soon enough."""
    redirected = 300 <= _status(error) < 400
    return (
        isinstance(error, _REFUSED) or redirected or (getattr(error, "retry_after", 0) or 0) > _LONGEST_HOLD
    )


def _never_sent(error: exceptions.AgentRunError) -> bool:
    return getattr(error, "phase", None) in ("pool", "connect")


def _may_be_billed(error: exceptions.AgentRunError) -> bool:
    """Whether the model may have done the work: the request was sent, and no error status came back."""
    return not (_status(error) or isinstance(error, _REFUSED) or _never_sent(error))
