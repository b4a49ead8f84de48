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
llm_judge:
  type: ares.evals.llm_eval.LLMEval
vote:
  type: ares.evals.vote.VoteEval
