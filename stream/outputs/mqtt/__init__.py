"""Events and Home Assistant's entities, over MQTT."""
