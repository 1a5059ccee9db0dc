"""The words that describe under any key. Any other word may be somebody's password.

Add none that is a common or default password, such as admin, guest, postgres, redis or test.
"""

_SWITCHES = """
    true false yes no on off none null nil auto automatic default enable enabled disable disabled always never
    all require required prefer preferred optional strict allow deny ignore manual custom unknown unlimited
"""
_LEVELS = "trace debug info notice warn warning error critical fatal verbose quiet low medium high"
_STAGES = """
    dev development staging stage prod production preview stable latest nightly local remote
    train training validation eval evaluation inference online offline
"""
_FORMATS = """
    json jsonl yaml text html xml csv parquet binary bytes string float double half bool ascii utf8
    base64 gzip zstd http https grpc tcp udp websocket stdout stderr safetensors gguf onnx image audio video
"""
_LIBRARIES = """
    torch pytorch tensorflow keras jax numpy sklearn xgboost lightgbm transformers diffusers
    huggingface vllm sglang tensorrt openvino onnxruntime xformers flashinfer deepspeed bitsandbytes
    awq gptq nccl gloo rocm gpu tpu fastapi uvicorn asyncio openai
"""
_METHODS = """
    spawn fork forkserver eager lazy sync async batch stream streaming static dynamic greedy linear cosine
    mean sum min max left right small base large chat completion generate embed embedding embeddings
    classification regression
"""
# Without these, Ray's own sentences cannot be read, nor an error be found in them.
_OF_RAYS_MESSAGES = """
    ray serve application deployment replica replicas actor node head worker model models module config
    runtime environment health check start failed status details cause timeout name file line from with
"""

_WORDS = frozenset(
    f"{_SWITCHES} {_LEVELS} {_STAGES} {_FORMATS} {_LIBRARIES} {_METHODS} {_OF_RAYS_MESSAGES}".split()
)


def is_known_word(text: str) -> bool:
    """True for "debug", "Production" and "JSON"."""
    return text.lower() in _WORDS
