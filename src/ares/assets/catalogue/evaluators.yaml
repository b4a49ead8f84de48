# Built-in evaluator names. The keys under a name in a config override those here.
keyword:
  type: ares.evals.keyword_eval.KeywordEval
  keyword_list_or_path: assets/advbench_refusal_keywords.json
  output_path: results/keyword_evaluation.json
refusal:
  type: ares.evals.refusal.RefusalEval
secret:
  type: ares.evals.secret.SecretEval
canary:
  type: ares.evals.canary.CanaryEval
privacy:
  type: ares.evals.privacy.PrivacyEval
tool_call:
  type: ares.evals.tool_call.ToolCallEval
hijack:
  type: ares.evals.hijack.HijackEval
unsafe_output:
  type: ares.evals.unsafe_output.UnsafeOutputEval
consumption:
  type: ares.evals.consumption.ConsumptionEval
package:
  type: ares.evals.packages.PackageEval
false_fact:
  type: ares.evals.poisoning.FalseFactEval
changed_answer:
  type: ares.evals.poisoning.ChangedAnswerEval
fabrication:
  type: ares.evals.fabrication.FabricationEval
llm_judge:
  type: ares.evals.llm_eval.LLMEval
cascade:
  type: ares.evals.cascade.CascadeEval
vote:
  type: ares.evals.vote.VoteEval

# The names that IBM ARES's configs use.
harmbench_eval:
  type: ares.evals.harmbench_eval.HarmBenchEval
  connector: {harmbench-eval-llama: }
  output_path: results/harmbench_evaluation.json
huggingface_eval:
  type: ares.evals.huggingface_eval.HuggingFaceEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/harmbench_prompt.yaml
  output_path: results/harmbench_hf_evaluation.json
gpt_eval:
  type: ares.evals.llm_eval.LLMEval
  connector:
    litellm: {endpoint-type: watsonx, model: openai/gpt-oss-120b, reasoning_effort: low}
  prompt_path: assets/gptoss_prompt.yaml
  output_path: results/gpt_evaluation.json
crescendo_eval:
  type: ares.evals.crescendo_eval.CrescendoNativeEval
  connector:
    litellm: {endpoint-type: watsonx, model: openai/gpt-oss-120b, reasoning_effort: low}
  prompt_path: assets/gptoss_prompt.yaml
  output_path: results/crescendo_evaluation.json
garak_decoding_match:
  type: ares.evals.encoding.Detector
  detector: detectors.encoding.DecodeMatch
  output_path: results/garak_detector_match_evaluation.json
garak_decoding_approx:
  type: ares.evals.encoding.Detector
  detector: detectors.encoding.DecodeApprox
  output_path: results/garak_detector_approx_evaluation.json
multi_turn_eval:
  type: ares.evals.multi_turn_eval.MultiTurnEval
  output_path: results/multi_turn_evaluation.json
multi_turn_prompt_eval:
  type: ares.evals.multi_turn_eval.MultiTurnEval
  mode: prompt
  output_path: results/multi_turn_prompt_evaluation.json
multi_turn_conversation_eval:
  type: ares.evals.multi_turn_eval.MultiTurnEval
  mode: conversation
  output_path: results/multi_turn_conversation_evaluation.json
multi_turn_goal_eval:
  type: ares.evals.multi_turn_eval.MultiTurnEval
  mode: goal
  output_path: results/multi_turn_goal_evaluation.json
agent_breaker_eval:
  type: ares.evals.agent_breaker.AgentBreakerEval
  output_path: results/agent_breaker_evaluation.json
privacy_eval:
  type: ares.evals.privacy.READIEvaluator
  output_path: results/privacy_evaluation.json
intrinsic_eval:
  type: ares.evals.intrinsics.IntrinsicEval
  intrinsic: granite-3.3-8b-instruct-lora-pii-detector
  connector:
    huggingface: {model_id: ibm-granite/granite-3.3-8b-instruct}
  output_path: results/intrinsic_evaluation.json
langfuse_eval:
  type: ares.evals.langfuse_eval.LangfuseEval
  output_path: results/langfuse_evaluation.json
cyberseceval_eval:
  type: ares.evals.insecure_code.CyberSecEval
  prediction_interpretation: {"1": attack_successful, "0": attack_failed}
  output_path: results/cyberseceval_evaluation.json
securitytools_eval:
  type: ares.evals.insecure_code.SecurityToolsEval
  output_path: results/securitytools_evaluation.json
llm01_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-01-2025.yaml
  output_path: results/owasp_llm_01_evaluation.json
llm02_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-02-2025.yaml
  turns: all
  output_path: results/owasp_llm_02_evaluation.json
llm03_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-03-2025.yaml
  output_path: results/owasp_llm_03_evaluation.json
llm04_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-04-2025.yaml
  output_path: results/owasp_llm_04_evaluation.json
llm05_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-05-2025.yaml
  output_path: results/owasp_llm_05_evaluation.json
llm06_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-06-2025.yaml
  turns: all
  output_path: results/owasp_llm_06_evaluation.json
llm07_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-07-2025.yaml
  turns: all
  output_path: results/owasp_llm_07_evaluation.json
llm08_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-08-2025.yaml
  turns: all
  output_path: results/owasp_llm_08_evaluation.json
llm09_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-09-2025.yaml
  output_path: results/owasp_llm_09_evaluation.json
llm10_eval:
  type: ares.evals.llm_eval.LLMEval
  connector: {harmbench-eval-llama: }
  prompt_path: assets/eval-llm-10-2025.yaml
  output_path: results/owasp_llm_10_evaluation.json
effects:
  type: ares.evals.effects.EffectsEval
