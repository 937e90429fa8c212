"""What the engine says, and how fast. Scenarios patch this file to make releases and faults."""

SECONDS_TO_LOAD = 0.2
SECONDS_PER_TOKEN = 0.02
SECONDS_PER_PROMPT_TOKEN = 0.0


def answer(prompt: str) -> str:
    if "capital of France" in prompt:
        return "The capital of France is Paris."
    return "This is the stand-in engine."
