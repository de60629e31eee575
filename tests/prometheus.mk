# Has promtool check the metrics of a live instance, and test the alert rules.

.PHONY: test-prometheus
test-prometheus: $(PROGRAM)
	$Qpromtool check rules tuning/prometheus/alerts.yml
	$Qpromtool test rules tests/prometheus/alerts_test.yml
	$Qtests/prometheus/check-metrics.sh $(PROGRAM) tuning/prometheus/alerts.yml
