"""Who calls: a person's browser, or a program with their token."""

from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.request import Request

from readerstudy.accounts.duties import duty_of
from readerstudy.accounts.models import Token, User
from readerstudy.accounts.tokens import find_token


class SignedIn(SessionAuthentication):
    def authenticate_header(self, request: Request) -> str:
        """Answer 401 and not 403, so that a page can tell that it was signed out."""
        return "Session"


class Bearer(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = find_token(secret.strip())
        if token is None:
            raise AuthenticationFailed("The token is wrong, expired or revoked.")
        if duty_of(token.user):
            raise PermissionDenied(
                "The token's owner must first sign in, and change their password or set up an "
                "authenticator.",
                "owner_must_sign_in",
            )
        token.user.token = token
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
