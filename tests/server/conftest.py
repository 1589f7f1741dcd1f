import pytest


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def complete(request, world):
    async def complete(messages, key=None, pieces=None):
        more = {"extra_headers": {"Idempotency-Key": key}} if key else {}
        create = world.http.openai.chat.completions.create
        answer = await create(model="turnkeeper", messages=messages, stream=request.param, **more)
        if not request.param:
            return answer.choices[0].message.content
        pieces = [] if pieces is None else pieces
        pieces += [chunk.choices[0].delta.content or "" async for chunk in answer]
        return "".join(pieces)

    complete.streamed = request.param
    return complete
