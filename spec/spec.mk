spec_DATA := spec/rules.ini
SPEC_OBJECTS := $(call objects,spec/*.c spec/lang/*.c) $(BUILD)/generated/spec.data.o

$(BUILD)/generated/spec/allowances.h: spec/rules.ini
	$(call say,gen ) sed -n 's/^\([A-Z_]*\) = \([0-9]*\)$$/#define \1 \2/p' $< >$@
GENERATED_HEADERS += $(BUILD)/generated/spec/allowances.h
