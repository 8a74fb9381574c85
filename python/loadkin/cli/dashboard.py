"""`loadkin dashboard`."""

from typing import Annotated

from loadkin.cli.options import StoreOption, flat
from loadkin.settings.service import WebSettings


def dashboard(*, store: StoreOption, web: Annotated[WebSettings | None, flat("Web")] = None) -> None:
    """Show a store's dashboard and JSON routes, without taking readings."""
    from loadkin.api.serve import serve_dashboard

    serve_dashboard(store, web)
