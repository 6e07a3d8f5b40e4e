"""Credentials for a job's crowds, from Label Studio, AWS and Pydantic AI connections."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseHook

from airflow_crowder.core.errors import InputError
from airflow_crowder.hooks.label_studio import LabelStudioHook

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from airflow_crowder.crowds.base import Access


def crowd_access(
    conn_ids: str | Sequence[str] | None, look_up: Callable[[str], Any] = BaseHook.get_connection
) -> "Access | None":
    """Return the credentials in one connection, or in one of each type, or ``None`` without a connection."""
    if not conn_ids:
        return None
    from airflow_crowder.crowds.base import Access

    found: dict[str, Any] = {}
    for conn_id in [conn_ids] if isinstance(conn_ids, str) else conn_ids:
        credentials = _credentials(conn_id, look_up(conn_id))
        if found.keys() & credentials.keys():
            raise InputError(f"`crowd_conn_id` has another connection of the type of {conn_id!r}. Keep one.")
        found |= credentials
    return Access(**found)


def _credentials(conn_id: str, connection: Any) -> dict[str, Any]:
    if (connection.conn_type or "").startswith("pydanticai"):
        return {"language_model": partial(_language_model, conn_id, connection.host)}
    if connection.conn_type != "aws":
        access = LabelStudioHook(conn_id).get_access(connection)
        return {"url": access.url, "token": access.token}
    try:
        from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook
    except ImportError:
        raise InputError(
            "An AWS connection needs Airflow's Amazon provider. Install airflow-crowder[mturk]."
        ) from None
    return {"aws_session": AwsBaseHook(conn_id, client_type="mturk").get_session("us-east-1")}


def _language_model(conn_id: str, host: str | None, name: str) -> "Model":
    """Build the job's model. The connection's own model and its fallbacks are ones that the job does not name."""
    from airflow.providers.common.ai.hooks.pydantic_ai import PydanticAIHook

    model = PydanticAIHook.get_hook(conn_id, {"model_id": name, "fallback_conn_ids": []}).get_conn()
    # Where a provider takes no address, the hook quietly goes to the provider's own.
    if host and not (model.base_url or "").lower().startswith(host.lower().rstrip("/")):
        raise ValueError(f"Its provider does not take the host of the connection {conn_id!r}.")
    return model
