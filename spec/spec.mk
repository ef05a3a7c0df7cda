spec_DATA := spec/rules.ini
SPEC_OBJECTS := $(call objects,spec/*.c spec/lang/*.c) $(BUILD)/generated/spec.data.o
