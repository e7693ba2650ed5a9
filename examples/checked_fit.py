"""An agent: one model writes the analysis, and a second checks the fit before it is submitted.

scipro-agent run --model agent/examples/checked_fit.py --questions B1 --max-cost 5
"""

import re

ANALYST, REFEREE = "openai/gpt-6.2-sol", "openai/gpt-6-luna"
RULES = (
    "Reply with one ```python block to have it run, and print the residuals of each fit. "
    "When you are done, reply with your answer and no code."
)


def solve(episode):
    messages = [
        {"role": "system", "content": f"{RULES}\n\n{episode.tool_description}"},
        {"role": "user", "content": episode.prompt},
    ]
    for _ in range(12):
        reply = str(episode.ask(ANALYST, messages))
        messages.append({"role": "assistant", "content": reply})
        if code := re.search(r"```python\n(.*?)```", reply, re.DOTALL):
            messages.append({"role": "user", "content": str(episode.run_python(code[1]))})
        elif objection := check(episode, messages[1:]):
            messages.append({"role": "user", "content": f"A referee objects: {objection}"})
        else:
            break
    return reply


def check(episode, messages):
    work = "\n\n".join(message["content"] for message in messages)
    request = f"{work}\n\nDoes the fit support that answer? Reply ACCEPT, or say what is wrong."
    verdict = str(episode.ask(REFEREE, request))
    return None if verdict.strip().startswith("ACCEPT") else verdict
