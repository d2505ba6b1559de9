plugins:
  dev:
    enabled: true
    afk:
      default_runner: command
      runners:
        command: { argv: [sh, scripted-agent.sh] }
      backpressure: [sh test.sh]
