from functools import partial

from django.http import StreamingHttpResponse
from django.test import client


def test_a_streamed_response_closes_without_crashing_the_interpreter(db):
    for _ in range(2000):
        response = StreamingHttpResponse([b"body"])
        # Through `partial`, the call is never inlined.
        wrapped = client.closing_iterator_wrapper(
            response.streaming_content, partial(response.close)
        )
        response.streaming_content = wrapped
        assert (response.getvalue(), response.closed) == (b"body", True)
