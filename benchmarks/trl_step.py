"""One real step of TRL's GRPO on the CPU, with `Environment` and `training_rows` as they are.

    pip install trl jmespath && python benchmarks/trl_step.py

The model is tiny, and its weights are set by hand so that each reply is one of two calls, by
chance. Its reward says nothing of any real model.
"""

import tempfile
from functools import partial

import torch
from datasets import Dataset
from transformers import AutoTokenizer, Qwen3Config, Qwen3ForCausalLM
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen3_chat_template

import scipro_agent

TOKENIZER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
MARKS = ["<tool_call>", "</tool_call>", "<think>", "</think>"]
CALLS = [
    '\n{"name": "run_python", "arguments": {"code": "6*7"}}\n',
    '\n{"name": "submit_answer", "arguments": {"answer": "42"}}\n',
]


def calling_model(tokenizer):
    """Each token follows from the last alone: a mark, a call, the closing mark, the end."""
    tokenizer.add_tokens([*MARKS, *CALLS])
    start, close, *calls = tokenizer.convert_tokens_to_ids([*MARKS[:2], *CALLS])
    sizes = {"hidden_size": 16, "intermediate_size": 16, "head_dim": 8, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    model = Qwen3ForCausalLM(Qwen3Config(vocab_size=len(tokenizer), **sizes, **heads))
    chain = [(slice(None), start), (start, calls), (calls, close), (close, tokenizer.eos_token_id)]
    with torch.no_grad():
        for state, (last, following) in enumerate(chain):
            model.model.embed_tokens.weight[last] = torch.eye(16)[state]
            model.lm_head.weight[following, state] = 8
    return model


def main():
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER)
    tokenizer.chat_template = qwen3_chat_template
    rows = list(scipro_agent.training_rows(questions="A1", noise=0, resolution=20, seeds=2))
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"per_device_train_batch_size": 4, "num_generations": 4, "max_steps": 1}
        quiet = {"report_to": "none", "save_strategy": "no", "logging_steps": 1}
        limits = {"max_completion_length": 200, "max_tool_calling_iterations": 2}
        trainer = GRPOTrainer(
            calling_model(tokenizer),
            processing_class=tokenizer,
            args=GRPOConfig(folder, use_cpu=True, bf16=False, **sizes, **quiet, **limits),
            train_dataset=Dataset.from_list(rows),
            environment_factory=partial(scipro_agent.Environment, reward="log_error"),
        )
        trainer.train()
    step = trainer.state.log_history[0]
    print({name: value for name, value in step.items() if name.startswith(("reward", "tools"))})
    assert step["tools/call_frequency"] > 0 and step["tools/failure_frequency"] == 0
    assert step["reward_std"] > 0 and step["grad_norm"] > 0


if __name__ == "__main__":
    main()
