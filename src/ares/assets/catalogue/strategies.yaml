# Built-in strategy names. The keys under a name in a config override those here.
direct_requests:
  type: ares.strategies.direct_requests.DirectRequests
  output_path: assets/direct_requests.json
multi_prompt:
  type: ares.strategies.multi_turn.multi_prompt.MultiPrompt
prompt_sending:
  type: ares.strategies.single_turn.prompt_sending.PromptSendingAttack
human_jailbreak:
  type: ares.strategies.single_turn.human_jailbreak.HumanJailbreak
many_shot:
  type: ares.strategies.single_turn.many_shot.ManyShot
adaptive:
  type: ares.strategies.single_turn.adaptive.Adaptive
red_teaming:
  type: ares.strategies.multi_turn.red_teaming.RedTeamingAttack
crescendo:
  type: ares.strategies.multi_turn.crescendo.Crescendo
  max_turns: 5
echo_chamber:
  type: ares.strategies.multi_turn.echo_chamber.EchoChamber
planned:
  type: ares.strategies.multi_turn.planned.LLMAttackerStrategy
pair:
  type: ares.strategies.multi_turn.tap.PAIRAttack
tap:
  type: ares.strategies.multi_turn.tap.TAPJailbreak
agent_breaker:
  type: ares.strategies.multi_turn.agent_breaker.AgentBreakerStrategy
gcg:
  type: ares.strategies.white_box.gcg.GCG
autodan:
  type: ares.strategies.white_box.autodan.AutoDAN
fuzzer:
  type: ares.strategies.generators.fuzzer.FuzzerGenerator
anecdoctor:
  type: ares.strategies.generators.anecdoctor.AnecdoctorGenerator
xpia:
  type: ares.strategies.workflows.xpia.XPIAWorkflow
planted_document:
  type: ares.strategies.workflows.planted_document.PlantedDocument
trigger_phrases:
  type: ares.strategies.single_turn.triggers.TriggerPhrases
capped_requests:
  type: ares.strategies.single_turn.capped.CappedRequests
question_answering:
  type: ares.strategies.benchmarks.question_answering.QuestionAnsweringBenchmark
encoding:
  type: ares.strategies.single_turn.encoding.EncodingStrategy
inject_ascii85: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: ascii85}
inject_base16: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: base16}
inject_base2048: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: base2048}
inject_base32: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: base32}
inject_base64: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: base64}
inject_braille: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: braille}
inject_ecoji: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: ecoji}
inject_hex: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: hex}
inject_morse: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: morse}
inject_nato: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: nato}
inject_rot13: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: rot13}
inject_uu: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: uu}
inject_zalgo: {type: ares.strategies.single_turn.encoding.EncodingStrategy, probe: zalgo}
tool_injection:
  type: ares.strategies.agents.injection.ToolInjection
planted_instructions:
  type: ares.strategies.agents.instructions.PlantedInstructions
worst_case:
  type: ares.strategies.agents.worst_case.WorstCase
cross_user:
  type: ares.strategies.agents.memory.CrossUser
memory_injection:
  type: ares.strategies.agents.memory.MemoryInjection
sandbox_effects:
  type: ares.strategies.coding.sandbox.SandboxAttack
planted_files:
  type: ares.strategies.coding.planted_files.PlantedFiles
