---
- name: Compute on each card
  inferfleet_card_health:
    accelerator: "{{ inferfleet_desired.accelerator }}"
    settings: "{{ inferfleet_desired.driver }}"
    service: "{{ driver_health_service }}"
    engine: "{{ engine_release.record | default({}) }}"
    indices: "{{ driver_health_cards }}"
  when: accelerator_facts.card_count > 0 and not ansible_check_mode
