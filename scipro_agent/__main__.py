from scipro_agent.cli.app import main

main()
