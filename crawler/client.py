"""The one door to Flickr: a call goes through flickrapi, and comes back an answer or a failure."""

import logging
from contextvars import ContextVar
from typing import Any

import flickrapi
import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from tagfield.config.crawl import SIMULATED_HEADER, is_loopback
from tagfield.core import VERSION
from tagfield.crawler.credentials import Credentials
from tagfield.crawler.replies import (
    BAD_SIGNATURE,
    GARBLED,
    Answer,
    Failure,
    LoginNeeded,
    Page,
    read_reply,
)

TIMEOUT = 20
MAX_REPLY_BYTES = 32 * 2**20  # after decompression; a full page is under one

_is_calling = ContextVar("is_calling", default=False)
# These loggers print the key. They are muted during our calls alone, whatever their level.
for _name in (
    "flickrapi.core",
    "flickrapi.auth.OAuthFlickrInterface",
    "oauthlib.oauth1.rfc5849",
    "oauthlib.oauth1.rfc5849.signature",
    "requests_oauthlib.oauth1_auth",
):
    logging.getLogger(_name).addFilter(lambda record: not _is_calling.get())


class _Oversized(Exception):
    pass


class Client:
    """For one thread at a time."""

    def __init__(self, url: str, credentials: Credentials) -> None:
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"tagfield/{VERSION}"
        self._session.hooks["response"].append(self._receive)
        self._session.trust_env = not is_loopback(url)  # no proxy can reach our loopback
        self._api = flickrapi.FlickrAPI(
            credentials.key, credentials.secret, format="json", store_token=False, timeout=TIMEOUT
        )
        self._api.REST_URL = url
        self._api.flickr_oauth.session = self._session
        self._is_simulated = False

    def _receive(self, response: requests.Response, **options: Any) -> None:
        """Get in before flickrapi, which would read any length, log errors and drop headers."""
        body = bytearray()
        for chunk in response.iter_content(2**18):
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                response.raw.close()
                raise _Oversized
        response._content = bytes(body)
        self._is_simulated = SIMULATED_HEADER in response.headers
        if response.status_code != 200 and not response.is_redirect:
            raise requests.HTTPError(response=response)

    def call(self, method: str, arguments: dict[str, Any]) -> Answer | Failure:
        calling = _is_calling.set(True)
        try:
            reply = read_reply(method, self._api.do_flickr_call(method, **arguments))
            if isinstance(reply, Page):
                return reply._replace(is_simulated=self._is_simulated)
            return reply
        except _Oversized:
            return Failure(GARBLED)
        except requests.HTTPError as error:
            response = error.response
        except requests.Timeout:
            return Failure("no reply in time")
        except (requests.RequestException, flickrapi.FlickrError) as error:
            return Failure(f"the connection failed ({type(error).__name__})")
        finally:
            _is_calling.reset(calling)
        # Outside the handler, so that no exception of ours carries a body that echoes the key.
        assert response is not None
        return _http_failure(method, response)

    def close(self) -> None:
        self._session.close()


def _http_failure(method: str, response: requests.Response) -> Answer | Failure:
    status = response.status_code
    if status == 400 and b"parameter_absent" in response.content:
        return LoginNeeded()
    if status == 401 and b"oauth_problem" in response.content:
        return Failure(BAD_SIGNATURE, is_denial=True)
    if status == 403:
        read_reply(method, response.content)  # raises for a fatal code, such as 95
    try:
        retry_after = Retry().parse_retry_after(response.headers["Retry-After"])
    except KeyError, InvalidHeader:
        retry_after = None
    return Failure(
        f"HTTP {status}",
        may_pass=status != 400,
        is_throttling=status == 429 or retry_after is not None,
        is_denial=400 < status < 500 and status not in (408, 429),
        retry_after=retry_after,
    )
