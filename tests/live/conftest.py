"""A real llama.cpp server with a small real model. What has to be fetched is kept in `.live`."""

import json
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

CACHE = Path(__file__).parents[2] / ".live"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def server_program():
    if found := shutil.which("llama-server") or shutil.which("llama-server", path=CACHE / "llama/bin"):
        return found
    if not shutil.which("micromamba"):
        pytest.fail("Put llama-server on the PATH, or micromamba so that it can be installed.")
    subprocess.run(
        ["micromamba", "create", "-qy", "-p", CACHE / "llama", "-c", "conda-forge", "llama.cpp=*=cpu*"], check=True
    )
    return CACHE / "llama/bin/llama-server"


def tensors(path):
    """From a safetensors file of BF16, which NumPy has no type for."""
    import numpy

    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, tensor in json.loads(data[8:start]).items():
        if name != "__metadata__":
            first, last = (start + offset for offset in tensor["data_offsets"])
            halves = numpy.frombuffer(data[first:last], numpy.uint16)
            yield name, (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(tensor["shape"])


def convert(target):
    import gguf
    from huggingface_hub import snapshot_download

    source = Path(snapshot_download(MODEL, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))
    config, tokenizer = (json.loads((source / f"{name}.json").read_text()) for name in ("config", "tokenizer"))
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(draft := target.with_suffix(".part"), "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    added = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in tensors(source / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the halves of each rotary pair
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(
            names.get_name(name, try_suffixes=[".weight"]), values.astype("f2" if values.ndim > 1 else "f4")
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.rename(target)


@pytest.fixture(scope="session")
def llama():
    """The server's base URL."""
    CACHE.mkdir(exist_ok=True)
    if not (weights := CACHE / "model.gguf").exists():
        convert(weights)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # So small a model repeats itself until the length limit, and never finishes a summary. A full stop ends its text.
    options = f"-c 4096 -np 1 -n 200 -t 1 --temp 0 --reverse-prompt . --host 127.0.0.1 --port {port}".split()
    with (CACHE / "server.log").open("wb") as log:
        server = subprocess.Popen([server_program(), "-m", weights, *options], stdout=log, stderr=log)
    try:
        for _ in range(600):
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
                break
            assert server.poll() is None, f"llama-server exited; see {CACHE / 'server.log'}"
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()
