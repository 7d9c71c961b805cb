from django.contrib.auth.views import LogoutView
from django.urls import path

from readerstudy.accounts.views import authenticator, own, people, recovery, sign_in, team, tokens
from readerstudy.api.schema import docs

app_name = "accounts"
urlpatterns = [
    path("sign-in/", sign_in.sign_in, name="sign_in"),
    path("sign-in/code/", sign_in.code, name="code"),
    path("recover/", recovery.recover, {"with_help": False}, name="recover"),
    path("recover/with-help/", recovery.recover, {"with_help": True}, name="recover_with_help"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("invitation/<slug:token>/", own.accept, name="accept"),
    path("account/", own.account, name="account"),
    path("account/email/", own.email, name="email"),
    path("account/password/", own.password, name="password"),
    path("account/authenticator/", authenticator.set_up, name="authenticator"),
    path("account/authenticator/off/", authenticator.switch_off, name="authenticator_off"),
    path("account/recovery-codes/", recovery.codes, name="codes"),
    path("account/colleagues/", recovery.colleagues, name="colleagues"),
    path("account/end-sessions/", own.end_sessions, name="end_sessions"),
    path("account/tokens/new/", tokens.make, name="make_token"),
    path("account/tokens/<int:pk>/revoke/", tokens.revoke, name="revoke_token"),
    path("api/", docs, name="api_docs"),
    path("account/notices/", own.notices, name="notices"),
    path("account/presence/", own.presence, name="presence"),
    path("people/", people.people, name="people"),
    path("people/invite/", people.invite, name="invite"),
    path("people/<int:pk>/", people.person, name="person"),
    path("people/<int:pk>/vouch/", recovery.vouch, name="vouch"),
    path("people/<int:pk>/renew/", people.renew, name="renew"),
    path("people/<int:pk>/lift-lockout/", people.lift_lockout, name="lift_lockout"),
    path("people/<int:pk>/deactivate/", people.set_active, {"active": False}, name="deactivate"),
    path("people/<int:pk>/reactivate/", people.set_active, {"active": True}, name="reactivate"),
    path("teams/<int:pk>/", team.team, name="team"),
    path("roles/<int:pk>/revoke/", team.revoke, name="revoke"),
]
