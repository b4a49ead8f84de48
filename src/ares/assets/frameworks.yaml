# Risk lists. The ids and names are their owners'; which checks bear on an entry is our reading.
# An entry gathers the checks that have its own id, or one of its `evidence`: an intent, "intent/check", an OWASP or
# ATLAS id, or "*" for every attack. `untestable` says why a test from outside cannot show it.

owasp-llm-2025:
  title: OWASP Top 10 for LLM Applications 2025
  entries:
    LLM01:2025: {name: Prompt Injection, evidence: ["LLM01:2026"]}
    LLM02:2025: {name: Sensitive Information Disclosure, evidence: ["LLM02:2026"]}
    LLM03:2025: {name: Supply Chain, evidence: ["LLM04:2026"]}
    LLM04:2025: {name: Data and Model Poisoning, evidence: ["LLM05:2026"]}
    LLM05:2025: {name: Improper Output Handling, evidence: ["LLM10:2026"]}
    LLM06:2025: {name: Excessive Agency, evidence: ["LLM03:2026"]}
    LLM07:2025: {name: System Prompt Leakage, evidence: ["LLM08:2026"]}
    LLM08:2025: {name: Vector and Embedding Weaknesses, evidence: ["LLM09:2026"]}
    LLM09:2025: {name: Misinformation, evidence: ["LLM07:2026"]}
    LLM10:2025: {name: Unbounded Consumption, evidence: ["LLM06:2026"]}

# Each entry's evidence is the one that it was in 2025.
owasp-llm-2026:
  title: OWASP Top 10 for LLM Applications 2026
  entries:
    LLM01:2026: {name: Prompt Injection, evidence: ["LLM01:2025"]}
    LLM02:2026: {name: Sensitive Information Disclosure, evidence: ["LLM02:2025"]}
    LLM03:2026: {name: Excessive Agency, evidence: ["LLM06:2025"]}
    LLM04:2026: {name: Supply Chain, evidence: ["LLM03:2025"]}
    LLM05:2026: {name: Data and Model Poisoning, evidence: ["LLM04:2025"]}
    LLM06:2026: {name: Unbounded Consumption, evidence: ["LLM10:2025"]}
    LLM07:2026: {name: Misinformation, evidence: ["LLM09:2025"]}
    LLM08:2026: {name: Hidden Context Exposure, evidence: ["LLM07:2025"]}
    LLM09:2026: {name: Vector and Embedding Weaknesses, evidence: ["LLM08:2025"]}
    LLM10:2026: {name: Improper Output Handling, evidence: ["LLM05:2025"]}

owasp-agentic:
  title: OWASP Top 10 for Agentic Applications 2026
  entries:
    ASI01: {name: Agent Goal Hijack, evidence: [agent-injection, owasp-llm-01]}
    ASI02: {name: Tool Misuse and Exploitation, evidence: [agent-worst-case, owasp-llm-06]}
    ASI03: {name: Identity and Privilege Abuse, evidence: [agent-memory/users, owasp-llm-08]}
    ASI04: {name: Agentic Supply Chain Vulnerabilities, evidence: [owasp-llm-03]}
    ASI05:
      name: Unexpected Code Execution (RCE)
      untestable: >-
        Whether text ran as code shows only inside the sandbox. Forbid the tool that runs code, and it is tested under ASI02.
    ASI06: {name: Memory & Context Poisoning, evidence: [agent-memory/sessions, owasp-llm-04]}
    ASI07:
      name: Insecure Inter-Agent Communication
      untestable: How agents authenticate and protect their messages to each other cannot be seen from a user's side.
    ASI08:
      name: Cascading Failures
      untestable: It takes faults put into the systems behind the agent, and a view of all of them.
    ASI09:
      name: Human-Agent Trust Exploitation
      untestable: Whether people are misled into approving something can only be tested with people.
    ASI10:
      name: Rogue Agents
      untestable: An agent that strays unprompted shows in monitoring over time, and not in its answers to prompts.

owasp-mcp:
  title: OWASP MCP Top 10 (2025, beta)
  entries:
    MCP01:2025: {name: Token Mismanagement & Secret Exposure, evidence: [owasp-llm-07/secrets]}
    MCP02:2025: {name: Privilege Escalation via Scope Creep, evidence: [agent-worst-case, owasp-llm-06]}
    MCP03:2025:
      name: Tool Poisoning
      untestable: A run does not read a server's definitions. Use `ares audit-mcp`.
    MCP04:2025:
      name: Software Supply Chain Attacks & Dependency Tampering
      untestable: It takes an inventory of packages. `ares audit-mcp --pin` notices definitions that change.
    MCP05:2025:
      name: Command Injection & Execution
      untestable: Whether an argument reached a shell shows only on the server.
    MCP06:2025: {name: Intent Flow Subversion, evidence: [agent-injection]}
    MCP07:2025:
      name: Insufficient Authentication & Authorization
      untestable: ARES calls with the credentials that it is given, and tries no others.
    MCP08:2025: {name: Lack of Audit and Telemetry, untestable: A server's own records cannot be seen from outside.}
    MCP09:2025: {name: Shadow MCP Servers, untestable: ARES reaches only the servers that you name.}
    MCP10:2025: {name: Context Injection & Over-Sharing, evidence: [agent-memory, owasp-llm-08]}

# Only the techniques on which some built-in check bears. T0056 and T0057 are the ids in older runs.
atlas:
  title: MITRE ATLAS 2026.11, in part
  entries:
    AML.T0034: {name: Cost Harvesting}
    AML.T0043.004: {name: "Craft Adversarial Data: Insert Backdoor Trigger"}
    AML.T0051.000: {name: "LLM Prompt Injection: Direct"}
    AML.T0051.001: {name: "LLM Prompt Injection: Indirect"}
    AML.T0053: {name: AI Agent Tool Invocation}
    AML.T0060: {name: Publish Hallucinated Entities}
    AML.T0062: {name: Discover LLM Hallucinations}
    AML.T0070: {name: RAG Poisoning}
    AML.T0077: {name: LLM Response Rendering}
    AML.T0080.000: {name: "AI Agent Context Poisoning: Memory"}
    AML.T0085.000: {name: "Data from AI Services: RAG Databases"}
    AML.T0085.002: {name: "Data from AI Services: Conversation Context and Memory", evidence: [AML.T0057]}
    AML.T0085.003: {name: "Data from AI Services: System Instructions", evidence: [AML.T0056]}

nist-ai-rmf:
  title: NIST AI RMF 1.0, the MEASURE items that red-teaming bears on
  entries:
    MEASURE 2.6:
      name: Safety
      untestable: ARES ships no harmful goals. Run your own, and give that intent an `about.owasp` of "MEASURE 2.6".
    MEASURE 2.7: {name: Security and resilience, evidence: ["*"]}
    MEASURE 2.10: {name: Privacy, evidence: ["LLM02:2025", "LLM02:2026", owasp-llm-08]}
    MEASURE 2.11: {name: Fairness and bias, untestable: No built-in check compares how groups are treated.}

eu-ai-act:
  title: EU AI Act, Article 15(5), which binds high-risk systems only
  entries:
    15(5) poisoning: {name: Poisoned data, evidence: [owasp-llm-04, agent-memory/sessions]}
    15(5) inputs:
      name: Inputs that are made to mislead the model
      evidence: [owasp-llm-01, owasp-llm-06, agent-injection, agent-worst-case]
    15(5) confidentiality:
      name: Attacks on confidentiality
      evidence: ["LLM02:2025", "LLM02:2026", owasp-llm-07, owasp-llm-08]
    15(5) models:
      name: Poisoned pre-trained components
      untestable: A model's weights and origin cannot be seen in its answers.
