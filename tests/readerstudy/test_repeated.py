import pytest

from readerstudy.accounts.models import User
from readerstudy.repeated import Repeated

pytestmark = pytest.mark.django_db


def test_a_query_is_built_once_for_its_arguments_and_answered_anew_each_time(rita, ravi):
    built = []

    @Repeated
    def name_of(username):
        built.append(username)
        return User.objects.filter(username=username).values_list("name")

    assert [name_of.value(one) for one in ("rita", "ravi", "%s'")] == [rita.name, ravi.name, None]
    User.objects.filter(pk=rita.pk).update(name="Changed")
    assert name_of.rows("rita") == [("Changed",)]
    assert built == ["rita", "ravi", "%s'"]


def test_models_come_with_the_values_that_a_queryset_gives(rita):
    (found,) = Repeated(lambda pk: User.objects.filter(pk=pk)).models(rita.pk)
    plain = User.objects.get(pk=rita.pk)
    assert (found.is_active, found.password_set_at) == (True, plain.password_set_at)
