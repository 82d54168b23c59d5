"""Which of Kafka's errors pass by themselves, and which the user has to put right."""

import logging
import time

from aiokafka import errors

from nextfix.errors import NextfixError

log = logging.getLogger(__name__)

# aiokafka logs every retry, and at debug level the SASL exchange too. We report causes ourselves.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)

FAULTS = (errors.KafkaError, OSError)
"""What talking to Kafka can raise. Time-outs are OSErrors."""

SEE_TOPICS = "`nextfix topics` lists the topics, settings and ACLs that nextfix needs"
_LASTING = {
    errors.TopicAuthorizationFailedError: f"Kafka denies access to a topic{{}}. {SEE_TOPICS}",
    errors.GroupAuthorizationFailedError: f"Kafka denies access to a group{{}}. {SEE_TOPICS}",
    errors.TransactionalIdAuthorizationFailed: (
        f"Kafka denies access to a transactional id{{}}. {SEE_TOPICS}"
    ),
    errors.ClusterAuthorizationFailedError: f"Kafka denies this user a right{{}}. {SEE_TOPICS}",
    errors.MessageSizeTooLargeError: f"a topic's max.message.bytes is too low{{}}. {SEE_TOPICS}",
    errors.InvalidSessionTimeoutError: (
        "the brokers do not allow this session timeout{}; "
        "set --session-timeout to their group.min.session.timeout.ms"
    ),
    errors.InvalidTransactionTimeout: "the brokers' transaction.max.timeout.ms is too low{}",
}


class Unreachable(ConnectionError):
    """No broker answers. A service waits for one; a command gives up."""


class Unavailable(OSError):
    """Something other than Kafka fails, and a service waits for it."""

    def __init__(self, what: str, cause: str) -> None:
        super().__init__(cause)
        self.what = what


class WaitLog:
    """Says why Kafka is waited for: at once for a new cause, and then once a minute."""

    def __init__(self, service: str) -> None:
        self._service = service
        self._cause, self._said_at = "", 0.0

    def note(self, fault: BaseException) -> None:
        cause, now = describe(fault), time.monotonic()
        if cause != self._cause or now - self._said_at > 60:
            self._cause, self._said_at = cause, now
            what = fault.what if isinstance(fault, Unavailable) else "Kafka"
            log.warning("%s waits for %s: %s", self._service, what, cause)


def check(error_code: int, *about: object) -> None:
    """Raise the error of a code in a broker's response."""
    if error_code:
        raise errors.for_code(error_code)(*about)


def raise_if_lasting(fault: BaseException) -> None:
    """Trying again would not help with these."""
    if template := _LASTING.get(type(fault)):
        about = fault.args[0] if fault.args else ""
        about = ", ".join(sorted(about)) if isinstance(about, set) else about
        raise NextfixError(template.format(about and f" ({about})")) from fault
    if fault.__cause__:
        raise_if_lasting(fault.__cause__)


def describe(fault: BaseException) -> str:
    return str(fault) or type(fault).__name__
