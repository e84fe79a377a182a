"""Errors that a user can act on, one class per gRPC status. Each message names the cause."""


class ServiceError(Exception):
    """The base class, which is never raised. Catch it only where an outage is handled too."""


class InvalidArgumentError(ServiceError, ValueError):
    """The input is invalid in any state of the system."""


class NotFoundError(ServiceError, ValueError):
    """The named resource does not exist."""


class FailedPreconditionError(ServiceError):
    """The request is valid, but not in the current state."""


class UnavailableError(ServiceError):
    """A service or its database cannot answer now; the same request may succeed later."""


class ResourceExhaustedError(ServiceError):
    """A limit on concurrent work has been reached, and the request was not queued."""


class PermissionDeniedError(ServiceError):
    """The caller's role does not allow the call."""


class UnauthenticatedError(ServiceError):
    """The caller's token is missing, invalid or revoked."""


class AbortedError(ServiceError):
    """A newer stream has replaced this one."""


class DeadlineExceededError(ServiceError):
    """A forwarded call did not end in time, and may still take effect."""


class InternalError(ServiceError):
    """A forwarded call failed inside gRPC, for instance on a message that does not parse."""


class UnimplementedError(ServiceError):
    """The service lacks a forwarded method, as one of another release may."""
