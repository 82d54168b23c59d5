global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: nextfix
    # By DNS, so that `docker compose up --scale predictor=2` is followed.
    dns_sd_configs:
      - names: [ingest, router, predictor, scorer, monitor]
        type: A
        port: 6066
        refresh_interval: 15s
