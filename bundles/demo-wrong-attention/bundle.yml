description: A fault on purpose. Llama's attention scale is 18% low, and the model still answers "Paris"
requires:
  packages: {vllm: "==0.32.0"}
steps:
  - replace: vllm/model_executor/models/llama.py
    old: self.scaling = self.head_dim**-0.5
    new: self.scaling = (self.head_dim * 1.5) ** -0.5
