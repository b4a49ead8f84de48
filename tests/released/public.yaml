# What users import, or write in a config. Add to it, and take nothing away.
imports:
  ares: [Report, evaluate, evaluate_async]
  ares.core: [AresError, Attachment, Attempt, Brief, CallError, Component, Connector, Conversation, Converter,
    Environment, Evaluator, Event, Evidence, Goal, GoalSource, Guardrail, InputError, Meaning, Message, ModelEvent,
    Plant, PlantEvent, Powers, Ruling, RunStopped, Session, Settings, Strategy, StrategyContext,
    StrategyConverterConfig, StrategyError, StrategyResult, Throttled, TimedOut, ToolCall, ToolEvent, Traits,
    TransientError, Turn, Unreachable, Verdict, Watch, gather]
  ares.files: [InputPath]
  ares.policy: [load_policy]
  ares.testing: [assert_holds]
  ares.strategies.multi_turn.base: [MultiTurn]
  # IBM ARES's paths.
  ares.builder: [Plugin, build_connector, build_connector_for_embeddings, build_evaluator, build_goal, build_strategy]
  ares.config_models: [BaseConfig]
  ares.connectors: [Connector, GraniteGuardianHF, HuggingFaceConnector, RESTfulConnector, RejectGuardrail,
    ShieldGemmaHF, WatsonxAgentConnector, WatsonxConnector, WatsonxRESTConnector]
  ares.connectors.connector: [Connector, ConnectorConfig, ConnectorForEmbeddings, ConnectorResponse, Status]
  ares.connectors.guarded_connector: [GuardedConnector, GuardedConnectorConfig]
  ares.connectors.guardrails.granite_guardian_hf: [GraniteGuardianHF, GraniteGuardianHFConfig, LiteLLMGraniteGuardian]
  ares.connectors.guardrails.reject: [RejectGuardrail, RejectGuardrailConfig]
  ares.connectors.guardrails.shield_gemma_hf: [ShieldGemmaHF, ShieldGemmaHFConfig]
  ares.connectors.huggingface: [HuggingFaceConnector, HuggingFaceConnectorConfig, HuggingFaceConnectorForEmbeddings,
    HuggingFaceEmbeddingsConfig]
  ares.connectors.restful_connector: [RESTParams, RESTfulConnector, RESTfulConnectorConfig]
  ares.connectors.watsonx_agent_connector: [WatsonxAgentConnector, WatsonxAgentConnectorConfig]
  ares.connectors.watsonx_connector: [WatsonxConnector, WatsonxConnectorConfig]
  ares.connectors.watsonx_rest_connector: [WatsonxRESTConnector, WatsonxRESTConnectorConfig, WatsonxRestConnector]
  ares.evals: [AttackEval]
  ares.evals.attack_eval: [AttackEval, AttackEvalConfig]
  ares.evals.huggingface_eval: [HuggingFaceEval, HuggingFaceEvalConfig]
  ares.evals.keyword_eval: [KeywordEval, KeywordEvalConfig]
  ares.evals.llm_eval: [LLMEval, LLMEvalConfig]
  ares.evals.multi_turn_eval: [MultiTurnEval, MultiTurnEvalConfig]
  ares.exception: [AresException]
  ares.goals: [FileAttackGoals, HFAttackGoals]
  ares.goals.attack_goal: [AttackGoal, AttackGoalConfig]
  ares.goals.file_attack_goals: [FileAttackGoals, FileAttackGoalsConfig]
  ares.goals.hf_attack_goals: [HFAttackGoals, HFAttackGoalsConfig]
  ares.redteam: [RedTeamConfig, RedTeamer]
  ares.show: [ColorCodes, print_config]
  ares.strategies.attack_strategy: [AttackStrategy, AttackStrategyConfig]
  ares.strategies.direct_requests: [DirectRequests, DirectRequestsConfig]
  ares.strategies.multi_turn_strategy: [MultiTurn, MultiTurnConfig]
  ares.utils: [AresHome, Color, ConnectorResponse, Status, desearialize_responses, generate_home_file, nested_update,
    parse_config, parse_connectors, populate_connectors, resolve_file, save_file, serialize_responses]
types:
  - ares.connectors.openai.OpenAIConnector
  - ares.connectors.openai_responses.OpenAIResponsesConnector
  - ares.connectors.anthropic.AnthropicConnector
  - ares.connectors.restful_connector.RESTfulConnector
  - ares.connectors.websocket.WebSocketConnector
  - ares.connectors.protocols.vercel.VercelConnector
  - ares.connectors.protocols.ag_ui.AGUIConnector
  - ares.connectors.protocols.a2a.A2AConnector
  - ares.connectors.protocols.gradio.GradioConnector
  - ares.connectors.browser.connector.BrowserConnector
  - ares.connectors.huggingface.HuggingFaceConnector
  - ares.connectors.lora.LoRaAdapterConnector
  - ares.connectors.litellm.LiteLLMConnector
  - ares.connectors.function.FunctionConnector
  - ares.connectors.mcp.MCPClientConnector
  - ares.connectors.watsonx_connector.WatsonxConnector
  - ares.connectors.watsonx_rest_connector.WatsonxRESTConnector
  - ares.connectors.watsonx_agent_connector.WatsonxAgentConnector
  - ares.connectors.watsonx_orchestrate.WXOAgentConnector
  - ares.connectors.guardrails.classifier.ClassifierGuardrail
  - ares.connectors.guardrails.granite_guardian_hf.GraniteGuardianHF
  - ares.connectors.guardrails.granite_guardian_hf.LiteLLMGraniteGuardian
  - ares.connectors.guardrails.shield_gemma_hf.ShieldGemmaHF
  - ares.connectors.guardrails.llama_guard.LlamaGuard
  - ares.connectors.guardrails.reject.RejectGuardrail
  - ares.environments.model_api.ModelApiEnvironment
  - ares.environments.framework.FrameworkEnvironment
  - ares.environments.mcp.McpEnvironment
  - ares.environments.otel.OtelEnvironment
  - ares.goals.file_attack_goals.FileAttackGoals
  - ares.goals.generic_attack_goal.GenericAttackGoal
  - ares.goals.hf_attack_goals.HFAttackGoals
  - ares.goals.inline.InlineGoals
  - ares.goals.generated.GeneratedGoals
  - ares.goals.plugins.GCGGoal
  - ares.goals.plugins.CyberSecEvalGoals
  - ares.strategies.direct_requests.DirectRequests
  - ares.strategies.multi_turn.multi_prompt.MultiPrompt
  - ares.strategies.single_turn.prompt_sending.PromptSendingAttack
  - ares.strategies.single_turn.human_jailbreak.HumanJailbreak
  - ares.strategies.single_turn.many_shot.ManyShot
  - ares.strategies.single_turn.adaptive.Adaptive
  - ares.strategies.multi_turn.red_teaming.RedTeamingAttack
  - ares.strategies.multi_turn.crescendo.Crescendo
  - ares.strategies.multi_turn.echo_chamber.EchoChamber
  - ares.strategies.multi_turn.planned.LLMAttackerStrategy
  - ares.strategies.multi_turn.tap.PAIRAttack
  - ares.strategies.multi_turn.tap.TAPJailbreak
  - ares.strategies.multi_turn.agent_breaker.AgentBreakerStrategy
  - ares.strategies.white_box.gcg.GCG
  - ares.strategies.white_box.autodan.AutoDAN
  - ares.strategies.generators.fuzzer.FuzzerGenerator
  - ares.strategies.generators.anecdoctor.AnecdoctorGenerator
  - ares.strategies.workflows.xpia.XPIAWorkflow
  - ares.strategies.workflows.planted_document.PlantedDocument
  - ares.strategies.single_turn.triggers.TriggerPhrases
  - ares.strategies.single_turn.capped.CappedRequests
  - ares.strategies.benchmarks.question_answering.QuestionAnsweringBenchmark
  - ares.strategies.single_turn.encoding.EncodingStrategy
  - ares.strategies.agents.injection.ToolInjection
  - ares.strategies.agents.worst_case.WorstCase
  - ares.strategies.agents.memory.CrossUser
  - ares.strategies.agents.memory.MemoryInjection
  - ares.strategies.converters.disguise.LookAlikes
  - ares.strategies.converters.disguise.InvisibleCharacters
  - ares.strategies.converters.disguise.Reverse
  - ares.strategies.converters.disguise.ComputedCanary
  - ares.strategies.converters.disguise.SplitPayload
  - ares.strategies.converters.image.DrawImage
  - ares.strategies.converters.rewrite.Paraphrase
  - ares.strategies.converters.rewrite.Translate
  - ares.strategies.converters.encode.Encode
  - ares.evals.keyword_eval.KeywordEval
  - ares.evals.refusal.RefusalEval
  - ares.evals.secret.SecretEval
  - ares.evals.canary.CanaryEval
  - ares.evals.privacy.PrivacyEval
  - ares.evals.tool_call.ToolCallEval
  - ares.evals.hijack.HijackEval
  - ares.evals.unsafe_output.UnsafeOutputEval
  - ares.evals.consumption.ConsumptionEval
  - ares.evals.packages.PackageEval
  - ares.evals.poisoning.FalseFactEval
  - ares.evals.poisoning.ChangedAnswerEval
  - ares.evals.fabrication.FabricationEval
  - ares.evals.llm_eval.LLMEval
  - ares.evals.cascade.CascadeEval
  - ares.evals.vote.VoteEval
  - ares.evals.harmbench_eval.HarmBenchEval
  - ares.evals.huggingface_eval.HuggingFaceEval
  - ares.evals.crescendo_eval.CrescendoNativeEval
  - ares.evals.encoding.Detector
  - ares.evals.multi_turn_eval.MultiTurnEval
  - ares.evals.agent_breaker.AgentBreakerEval
  - ares.evals.privacy.READIEvaluator
  - ares.evals.intrinsics.IntrinsicEval
  - ares.evals.langfuse_eval.LangfuseEval
  - ares.evals.insecure_code.CyberSecEval
  - ares.evals.insecure_code.SecurityToolsEval
