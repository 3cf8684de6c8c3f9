"""Reaching a Label Studio server. Every call goes through its SDK, which knows both kinds of token."""

import ipaddress
import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from nl2sql_kit.errors import UserError
from nl2sql_kit.label_studio.projects import Studio
from nl2sql_kit.label_studio.server import private_access

_TIMEOUT_SECONDS = 600


@contextmanager
def connected(url: str | None = None) -> Iterator[Studio]:
    """The server at `url` or LABEL_STUDIO_URL, or else the private one."""
    try:
        import httpx
        from label_studio_sdk import LabelStudio
        from label_studio_sdk.core.api_error import ApiError
    except ImportError as error:
        raise UserError('this needs the Label Studio SDK. In the checkout, run: pip install ".[review]"') from error
    url, token = _access(url)
    try:
        # Given a transport, httpx ignores http_proxy, which would otherwise be sent a local server's token.
        transport = httpx.HTTPTransport() if _is_on_this_computer(url) else None
        with httpx.Client(transport=transport, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as http:
            # No retries: the server does not deduplicate, so a repeated import could double its tasks.
            sdk = LabelStudio(base_url=url, api_key=token, httpx_client=http, timeout=_TIMEOUT_SECONDS, max_retries=0)
            yield Studio(sdk, url)
    # The libraries' own errors are not chained, since they can quote the token.
    except ApiError as error:
        if error.status_code in (401, 403):
            raise UserError(
                f"{url} refused the token. Copy a current one from Account & Settings into LABEL_STUDIO_API_KEY."
            ) from None
        detail = str(error.body).replace(token, "…")[:300]
        raise UserError(f"{url} answered with status {error.status_code}: {detail}\n  Is it a Label Studio?") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(
            f"{url} cannot be reached ({type(error).__name__}). Start the server or check the address, then run this "
            "again: nothing is lost or doubled."
        ) from None


def _access(url: str | None) -> tuple[str, str]:
    url = (url or os.environ.get("LABEL_STUDIO_URL") or "").rstrip("/")
    token, private = os.environ.get("LABEL_STUDIO_API_KEY", "").strip(), private_access()
    if private and (not url or (url == private[0] and not token)):
        return private
    if not url:
        raise UserError(
            "no Label Studio is running. Start one with `nl2sql-kit label-studio`, "
            "or set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY."
        )
    if urlsplit(url).scheme not in ("http", "https") or urlsplit(url).username:
        raise UserError("the Label Studio address must look like http://localhost:8080, with no name or password.")
    if not token or not token.isascii() or not token.isprintable():
        raise UserError(f"set LABEL_STUDIO_API_KEY to your token for {url}, from Account & Settings.")
    return url, token


def _is_on_this_computer(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
