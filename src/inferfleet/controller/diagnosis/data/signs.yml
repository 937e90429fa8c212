---
events:
  begun: 'vLLM (API )?server version|[█▀] +version \d'
  ready: ['Application startup complete', 'Uvicorn running on']
  # /health is left out: a frozen engine still answers it.
  answered:
    - '"POST \S+ HTTP/[\d.]+" [24]\d\d'
    - 'Avg generation throughput: ([1-9]|0\.[1-9])'
    - 'Processed prompts: 100%'
  # That is the client's fault.
  refused: '"POST \S+ HTTP/[\d.]+" 4\d\d'
  # The model has run on the card, so the warnings before this did not stop it.
  warmed_up: 'init engine \(profile, create kv cache, warmup model\) took|Graph capturing finished'
  # After these, processes report each other's ends as errors.
  stopping:
    - &stop_job 'Stopping (inferfleet-|vLLM deployment)'
    - 'INFO: +Shutting down|Shutting down FastAPI HTTP server|MQLLMEngine terminated|KeyboardInterrupt(: |\s*$)'
    - '(?i:(received|caught) (signal )?)SIG(TERM|INT)|(?i:received signal) 15\b|\* SIGTERM received'
    - 'Shutdown initiated|\[shutdown\] (API server: shutdown triggered|EngineCore: trigger received)'
    - 'SystemExit(: 0)?\s*$'
    # vLLM then sends SIGKILL to itself, which would look like a lack of RAM.
    - &gives_up 'Got fatal signal from worker processes'
  stop_job: *stop_job
  ended:
    - '(inferfleet-|vllm)[\w.@-]*\.service: (Failed with result|Deactivated successfully|Succeeded)'
    - 'Stopped (inferfleet-|vLLM deployment)'

  # These say that something failed, and never why.
  death:
    - 'Engine (core initialization failed|process failed to start|loop has died|loop is not running)'
    - '(EngineCore|WorkerProc) (failed to start|initialization failed|encountered (a fatal error|an issue))'
    - 'died (unexpectedly|before responding|, exit code)|pid \d+ died|EngineDeadError|Application startup failed'
    - 'Main process exited, code=\w+, status=[1-9]|\.service: Failed with result|ChildFailedError|ActorDiedError'
    - 'Background loop (has errored|is stopped)|Engine is dead'
    - 'Engine has failed, terminating|(Executor|Worker) failed\.'
    - '(?i:exit(ed)? (with )?(code|status)):? -?[1-9]\d*\s*$'
    - *gives_up
    - &core_gone 'engine core exited unexpectedly'
  # These announce or repeat an error, and the server may live on.
  preamble:
    - 'WorkerProc hit an exception|Error executing method|Exception in ASGI application|Engine background task failed'
    - 'Error raised in subprocess|Error in inspecting model arch|output_handler failed|Dumping (input|scheduler)'
    - 'Error in (chat )?completion stream generator|Task exception was never retrieved|RayTaskError|ExceptionGroup: '
  # One process passes on another's message.
  quoting:
    - "Worker failed with error '(?P<quoted>.+?)(', please check.*|'?$)"
    - 'to find the original error: (?P<quoted>.+)'
  # What a process sees when another one has failed, or after an earlier error of its own.
  consequence:
    - '(?i)connection (was )?(reset|closed) by (remote )?peer|BrokenPipeError|Broken pipe|\bEOFError\s*$|CancelledError'
    - 'CCL error: remote|remote process exit|ncclRemoteError|Watchdog caught collective|communicator was aborted'
    - 'RuntimeError: cancelled|\bTimeoutError\s*$|RPC call to \w+ timed out|Failed to recv, got 0 bytes'
    - 'due to a previous error during capture|CalledProcessError: |sys\.meta_path is None|Event loop is closed'
    - 'ZMQError: (Operation not supported|Socket operation on non-socket|Context was terminated)|SystemExit: '
  signal:
    - 'Segmentation fault|Segfault encountered|\bBus error\b'
    - 'Illegal instruction|\(core dumped\)|Fatal Python error: Abo'
    - 'died with <Signals\.'
    - '^(Killed|Aborted)\s*$|\d (Killed|Aborted)  |exit ?code ?:? -(4|6|7|9|11)\b|code=(killed|dumped), status=\d'

  raised: ['\b[A-Z]\w*(Error|Exception): \S', '\b[A-Z]\w+Error:?\s*$', '\bException: \S']
  # Errors of compilers, parsers and compiled code.
  exception:
    - '(:\d+|\)|\.py|vllm( serve)?): (fatal )?error: \S|what\(\): |Fatal Python error|ptxas (fatal|error) *:'
    - &pydantic '(Value error|Assertion failed), \S'
    - 'CUDA error \(|Assertion .+ failed\.|\bCheck failed: |panicked at '
  # Errors even where they are called warnings. The vendors' libraries say more than the exception that follows.
  native:
    - *core_gone
    - '[A-Z]CCL WARN .*(?i:fail|error|could not|unable)|\[M[A-Z]{2,4}\]\[E\]'
    - '\[cnrtError\]|\[(CNNL|CNCL)\].{0,3}\[Error\]'
    - '\bE[A-Z\d]\d{4}\)?(: |\[PID)'
  error:
    - '\b(ERROR|CRITICAL|FATAL)\b|HTTP/[\d.]+" 500|terminate called|(^|[\s:\[])(?i:(fatal )?error)[:\]] ?\S'
    - '(^|[\s:\[])[EF]\d{3,4} \d\d:\d\d:|\[E \w+\.cpp'
  # The line of a long message that has the reason.
  reason:
    - *pydantic
    - '\[type=\w+, input_|\bE[A-Z\d]\d{4}.*\d\.\d{3}\.\d{3} |\w\(E[A-Z\d]\d{4}\): '
  # The program went on, so at most a suspect.
  quiet:
    - '\bWARN(ING)?\b|Warning: |\[W[\d ]'
    - '\bINFO \d\d-\d\d \d\d:|\[INFO\]| - INFO - |HTTP/[\d.]+" [234]\d\d'

  traceback: 'Traceback \(most\b'
  frame:
    - 'File "?[^"]+"?, line \d+'
    # What is left of one that was wrapped, or has lost its beginning.
    - '\.py"?, line \d+|\bline \d+, in [\w<]|File "[/<][^"]*("(,( line)?)?)?\s*$'
  source: ['(^|\s)raise [\w.]+(\(|\s*$| from )', '\bf"', '(^|\s\s)assert \S']
  caused: 'The above exception was the direct cause'
  handling: 'During handling of the above exception'
  ignored: 'Exception ignored (in|on|while)\b'
  # The stacks that Python prints on a signal.
  thread: '\(most recent call first\)'
  dumped: 'File "[^"]+", line \d+ in '

# A log whose last line has one of these ends in an error.
last_words:
  - '(?i)\b(fail(ed|ure)|error|exception|abort(ed|ing)|fatal|cannot|could not|unable to|timed out|denied|not found)\b'
  - '错误|失败|\wError\b'

# A traceback's innermost frame of these, or else the last such line before it, says what the engine was doing.
phases:
  capturing:
    - 'in (capture_model|_capture_cudagraphs|_capture_model|compile_or_warm_up_model|_warm_up_model)\b'
    - 'Capturing (CUDA graph|ACL graph|cudagraph|the model for|decode CUDA)|method .?compile_or_warm_up_model'
  caching:
    - 'in (initialize_kv_cache\w*|_allocate_kv_cache\w*|_init_cache_engine|get_kv_cache_configs?|initialize_cache)\b'
    - '# \w+ blocks: \d|KV cache size: \d|Available KV cache memory: \d|method .?initialize_cache'
  profiling:
    - 'in (profile_run|determine_num_available_blocks|determine_available_memory|profile_num_available_blocks)\b'
    - '(\.|method .?)(profile_run|determine_num_available_blocks|determine_available_memory)\b'
    - 'Loading model weights took|Model loading took|Starting profile run|and profiled with|Dynamo bytecode transform'
    - 'in _initialize_kv_caches\b'
  loading:
    - 'in (create_weights|load_weights|process_weights_after_loading|_?initialize_model|make_layers|get_model)\b'
    - '(worker|runner|loader|executor)\w*\.py", line \d+,? in load_model\b'
    - 'model_executor/(models|layers)/\S+", line \d+, in (_*init_*|\w*weight_loader\w*)\b|model_executor/model_loader/'
    - '\.(load_model|create_weights|load_weights)\(|method .?load_model|Loading weights took'
    - 'Starting to load model|Loading \w+ checkpoint shards|Failed to load model - not enough'
  connecting:
    - 'in (_?init_(worker_)?distributed_environment|init_process_group|initialize_model_parallel|init_world_group)\b'
    - 'in (init_model_parallel_group|ncclCommInitRank)\b'
    - 'in (initialize_ray_cluster|stateless_init\w+|_?\w*startup_handshake)\b'
    - 'world_size=\d+ rank=\d|vLLM is using \w+cl==|Connecting to existing Ray cluster'
  opening: ['in (init_device|_init_device|set_device|_lazy_init|mem_get_info)\b', 'method .?init_device']
  configuring:
    - 'in (create_(engine|model|speculative)_config|from_cli_args)\b'
    - 'in (parse_args|add_cli_args|get_tokenizer|init_app_state)\b'
    - 'in (setup_server|create_server_socket|validate_\w+_args|check_and_update_config|init_tokenizer_from_configs)\b'
    - 'vllm/(config(/\w+)?|transformers_utils/\w+|engine/arg_utils)\.py", line'
    - 'Resolved architecture: |Using max model len|Initializing an? (V\d )?LLM engine|warmup model\) took'
  importing: '<frozen importlib|\b(Import|ModuleNotFound)Error: '
  serving: 'in (_process_engine_step|run_busy_loop|step_async|engine_step|run_engine_loop|create_(chat_)?completion)\b'

# For an error whose log shows no phase, by its message or a frame.
likely_phases:
  serving: 'in (execute_model|sample_tokens|schedule|update_from_output)$|entrypoints/openai/serving_'
  profiling: 'in _dummy_\w*run$'
  capturing: 'capture_begin|stream is capturing|during capture'
  configuring: 'validation errors? for|error: (unrecognized|argument|the following)|Value error, '
  connecting: '[A-Z]CCL\b|(?i:gloo)|Dist(Network|Store|Backend)Error|\bE[IJ]\d{4}\b'

# Used when the caller names no vendor. The first one that the log shows counts.
vendors:
  kunlun: 'vllm[_-]kunlun|torch_xmlir|xpytorch|KunlunPlugin|\[XCCL\]|xtorch_ops|xspeedgate_ops'
  iluvatar: '[/+]corex|ixformer|vllm_iluvatar'
  metax: '(?i:vllm[_-]metax)|\+metax|/opt/maca|\[(MXKW|MCR|MXC)\]|\bmcError[A-Z]'
  moore_threads: 'torch_musa|vllm[_-]musa|MUSA (error|out of memory)|/usr/local/musa'
  cambricon: 'torch_mlu|vllm[_-]mlu|/neuware|CNRT error|\[cnrtError\]|MLU out of memory'
  hygon: '/opt/(dtk|hyhal)|\+das[\d.]|\.dtk\d|libgalaxyhip|vllm[_-][dh]cu|KERNEL VMFault'
  ascend: 'vllm[_-]ascend|torch_npu|/Ascend/|plugin ascend|NPU out of memory'
  amd: 'HIP (error|out of memory)|hipError|detected platform rocm|/opt/rocm|\+rocm'
  cpu: 'detected platform cpu|device_config=cpu'

# Named groups that every rule's cause and fix may use.
facts:
  - 'inferfleet-(?P<unit>[\w.-]+?)(\[\d+\]:|\.service)'
  - '(server version |LLM engine \(v)(?P<vllm_version>\d[\w.+]*)'
  - '(max_seq_len=|Using max model len )(?P<context>\d+)'
  - '(Loading model weights|Model loading) took (?P<weights_gib>\d+\.?\d?)'
  - 'File "\S*/python(?P<python>3\.\d+)/'

# Added to a fix whose evidence speaks of CUDA.
imitations:
  kunlun: On Kunlun, CUDA is only the name of the vendor's own runtime, so do not install an NVIDIA driver.
  iluvatar: On Iluvatar, CUDA is only the name of CoreX's own runtime, so do not install an NVIDIA driver.
  metax: On MetaX, CUDA is only the name of MACA's own runtime, so do not install an NVIDIA driver.
  hygon: On Hygon, CUDA is only the name of DTK's own runtime, so do not install an NVIDIA driver.
