"""A Dask cluster, from an Airflow connection."""

from urllib.parse import urlsplit

from airflow.sdk import BaseHook

from airflow_crowder.errors import InputError
from airflow_crowder.job import Dask

DEFAULT_PORT = 8786


class DaskHook(BaseHook):
    """Reaches a Dask scheduler by its address.

    :param dask_conn_id: A connection of type ``dask``. Its host is a name or a whole address, such as
        ``tcp://scheduler:8786``.
    """

    conn_name_attr = "dask_conn_id"
    default_conn_name = "dask_default"
    conn_type = "dask"
    hook_name = "Dask"

    def __init__(self, dask_conn_id: str = default_conn_name) -> None:
        super().__init__()
        self.dask_conn_id = dask_conn_id

    def get_address(self) -> str:
        connection = self.get_connection(self.dask_conn_id)
        if not connection.host:
            raise InputError(
                f"The connection {self.dask_conn_id!r} has no host. Set the scheduler's address."
            )
        address = connection.host.rstrip("/") if "://" in connection.host else f"tcp://{connection.host}"
        return address if urlsplit(address).port else f"{address}:{connection.port or DEFAULT_PORT}"

    def get_settings(self) -> Dask:
        return Dask(address=self.get_address())

    def test_connection(self) -> tuple[bool, str]:
        from distributed import Client

        try:
            with Client(self.get_address(), timeout=10, set_as_default=False) as client:
                return True, f"Connected to a scheduler with {len(client.nthreads())} workers"
        except (OSError, InputError) as error:
            return False, str(error)
