"""Who may use the service. Household load is personal data."""

from hmac import compare_digest

from aiohttp import BasicAuth, web
from aiohttp.typedefs import Handler, Middleware

from loadkin.errors import SettingError
from loadkin.settings.service import WebSettings, is_loopback, secret

_OPEN_PATHS = ("/healthz", "/metrics")
"""These need no token, as they show no household."""


def refusal(status: int, sentence: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": sentence}, status=status, headers=headers)


def guard(settings: WebSettings) -> Middleware:
    token = secret("TOKEN")
    if token is None and not is_loopback(settings.host):
        raise SettingError(
            f"Listening on {settings.host or 'every address'} would show households' load to the network: "
            "set a token in the variable LOADKIN_TOKEN."
        )

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Without this, a web page could point a name of its own at 127.0.0.1 and read the answers.
        if token is None and not _addressed_to_loopback(request):
            return refusal(
                403, "Without a token, the service answers only to localhost and loopback addresses."
            )
        if request.method not in ("GET", "HEAD") and _from_another_site(request):
            return refusal(403, "A page of another site may not send anything here.")
        if token and request.path not in _OPEN_PATHS and not _presents(request, token):
            challenge = {"WWW-Authenticate": 'Basic realm="loadkin", charset="UTF-8"'}
            return refusal(
                401, "Give the token, as a bearer token or as the password of any user.", challenge
            )
        return await handler(request)

    return check


def _addressed_to_loopback(request: web.Request) -> bool:
    try:
        return is_loopback(request.url.host or "")
    except ValueError:
        return False


def _from_another_site(request: web.Request) -> bool:
    """Browsers name the page's origin in every POST. Other clients name none."""
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


def _presents(request: web.Request, token: str) -> bool:
    header = request.headers.get("Authorization", "")
    scheme, _, given = header.partition(" ")
    if scheme.lower() != "bearer":
        try:
            given = BasicAuth.decode(header, "utf-8").password
        except ValueError:
            return False
    return compare_digest(
        given.strip().encode(errors="surrogateescape"), token.encode(errors="surrogateescape")
    )
