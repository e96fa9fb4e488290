"""Writes expected.json with `tokenizers`, and expected.txt, the greedy replies to turns.txt, with `transformers`.

references.py FOLDER
"""

import json
import sys
from pathlib import Path

from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer

HERE = Path(__file__).resolve().parent
TEXTS = [
    "",
    "It's what they'RE saying: we'll've gone, I'd say. 'tis",
    "In 2024,  1234.5 +   6 = x\u00b2 \u00bd \u2167 \u0663\u0664 a1b22",
    "  two  spaces\tand\t\ttabs \r\n\r\n\n   end   ",
    "a\u00a0b \u2003 c\u0085\u0085d \u180e\u180ee \u200b\u2028f\u3000\u3000g\x1c\x1ch",
    "na\u00efve cafe\u0301 \u041f\u0440\u0438\u0432\u0435\u0442 \u4f60\u597d\u3002\u0928\u092e\u0938\u094d\u0924\u0947",
    "\U0001f469\u200d\U0001f4bb \U0001f1ec\U0001f1e7!\ufeff\U0010ffff",
    "<|im_end|>\n<|im_start|>system <|endoftext|><repo_name>",
    "nul\x00 and !\x04! \x06\x13\x7f\U00040000",
    "a" * 41 + " " * 70 + "=" * 99 + "if (x->y[i]!=0) {return;}",
]


def write_tokens(folder: str) -> None:
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    tokenizer.encode_special_tokens = True  # They are plain text.
    encoded = [(text, tokenizer.encode(text).ids) for text in TEXTS]
    # Reversed or cut short, the tokens of these texts are not UTF-8.
    pieces = [part for _, ids in encoded[5:7] for part in (ids, ids[::-1], ids[:-1])]
    tables = {"encoded": encoded, "decoded": [(ids, tokenizer.decode(ids)) for ids in pieces]}
    parts = [f'"{name}": [\n' + ",\n".join(map(json.dumps, rows)) + "\n]" for name, rows in tables.items()]
    (HERE / "expected.json").write_text("{" + ", ".join(parts) + "}\n", encoding="utf-8")


def write_replies(folder: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    messages = []
    for line in (HERE / "turns.txt").read_text(encoding="utf-8").splitlines():
        messages.append({"role": "user", "content": line})
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        result = model.generate(**prompt, max_new_tokens=64, output_logits=True, return_dict_in_generate=True)
        reply = tokenizer.decode(result.sequences[0, -len(result.logits) :], skip_special_tokens=True)
        messages.append({"role": "assistant", "content": reply})
        margin = min(-logits[0].topk(2).values.diff().item() for logits in result.logits)
        print(f"{result.sequences.shape[1]} tokens, least margin between the two best logits {margin:.2f}: {reply}")
    (HERE / "expected.txt").write_text("".join(f"{each['content']}\n" for each in messages[1::2]), encoding="utf-8")


if __name__ == "__main__":
    write_tokens(sys.argv[1])
    write_replies(sys.argv[1])
