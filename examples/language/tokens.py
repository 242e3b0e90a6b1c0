"""Turn text into tokens and back with Hugging Face's tokenizers, on either side of a C++ program.

tokens.py TOKENIZER.json TEXT    prints the text's tokens
tokens.py TOKENIZER.json         prints the text of the tokens on the standard input, as they come
"""

import sys

from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream


def main(path: str, text: str | None = None) -> None:
    tokenizer = Tokenizer.from_file(path)
    if text is not None:
        print(*tokenizer.encode(text, add_special_tokens=False).ids)
        return
    # A character may take several tokens, and the stream holds back its parts.
    stream = DecodeStream(skip_special_tokens=True)
    for line in sys.stdin:
        print(stream.step(tokenizer, int(line)) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main(*sys.argv[1:])
