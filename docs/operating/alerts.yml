# Example Prometheus rules for the metrics in ../reference/http.md.
# They assume a scrape job named turnkeeper, which sends the token.
# Every node reads the same backlog from the store, so those gauges take the maximum. Counters are summed.
groups:
  - name: turnkeeper
    rules:
      - alert: TurnkeeperNodeDown
        expr: up{job="turnkeeper"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: TurnkeeperStoreDown
        expr: turnkeeper_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use its store. Its disk may be full; the log gives the cause."

      - alert: TurnkeeperDown
        expr: absent(up{job="turnkeeper"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node answers.

      - alert: TurnkeeperChannelDown
        expr: max by (channel) (turnkeeper_channel_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No messages can be received on {{ $labels.channel }}. Run `turnkeeper doctor`."

      - alert: TurnkeeperMessageWaiting
        expr: max(turnkeeper_oldest_waiting_message_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A message has waited {{ $value | humanizeDuration }} for a turn. See `turnkeeper sessions`."

      - alert: TurnkeeperBacklog
        expr: max(turnkeeper_waiting_messages) > 100
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages wait for a turn."

      - alert: TurnkeeperMessagesParked
        expr: max(turnkeeper_parked_messages) > 0 and sum(increase(turnkeeper_turns_total{outcome="parked"}[1h])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages are parked, some within the hour. `turnkeeper sessions` gives the cause."

      - alert: TurnkeeperJobWaitsForApproval
        expr: max(turnkeeper_running_jobs{state="approval"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A job has waited an hour for approval. `turnkeeper jobs` names its chat."

      - alert: TurnkeeperModelFailing
        expr: sum by (kind) (increase(turnkeeper_retries_total[10m])) > 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Agents keep being tried again after failures of the kind {{ $labels.kind }}."

      - alert: TurnkeeperDeliverySlow
        expr: histogram_quantile(0.95, sum by (channel, le) (rate(turnkeeper_delivery_delay_seconds_bucket[10m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One reply in twenty takes over 30 s to reach {{ $labels.channel }}."

      - alert: TurnkeeperTokenUse
        expr: sum(increase(turnkeeper_tokens_total{kind=~"read|written"}[1h])) > 5e6
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} tokens were used in an hour. Set this limit to suit your budget."
