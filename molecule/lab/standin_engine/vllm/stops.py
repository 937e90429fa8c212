"""Stop strings, which the server finds and the engine knows nothing of."""

from __future__ import annotations

from typing import AsyncGenerator

from .sampler import Output


async def cut(outputs: AsyncGenerator[Output, None], stops: list[str], min_tokens: int) -> AsyncGenerator[Output, None]:
    """Give each output its text. What may yet become a stop string is held back, so text can lag behind tokens."""
    held = max(map(len, stops), default=1) - 1
    text, sent, count = "", 0, 0
    try:
        async for output in outputs:
            count += 1
            before, text = len(text), text + output["token"]
            found = [(text.find(stop, max(0, before - len(stop) + 1)), stop) for stop in stops if count > min_tokens]
            end, stop = next(((at, stop) for at, stop in found if at >= 0), (len(text), None))
            if stop:
                output.update(finish_reason="stop", stop_reason=stop)
            if not output["finish_reason"]:
                end = max(sent, end - held)
            yield {**output, "text": text[sent:end]}
            sent = end
            if stop:
                return
    finally:
        await outputs.aclose()
