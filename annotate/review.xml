{% macro menu(name, options, width=155) %}
<View className="menu-{{ name }}" style="width: {{ width }}px"><Choices name="{{ name }}" toName="question" layout="select">
  {% for option in options %}<Choice value="{{ option }}" hotkey="{{ no_key }}"/>{% endfor %}
</Choices></View>
{% endmacro %}
{% macro columns(name, field="optional_columns") %}
<View className="menu menu-{{ name }}"><Choices name="{{ name }}" toName="question" layout="select" value="${{ field }}"/></View>
{% endmacro %}
{% macro box(name, hint) %}
<View className="box"><TextArea name="{{ name }}" toName="question" rows="1" maxSubmissions="1" editable="true" showSubmitButton="false" placeholder="{{ hint }}"/></View>
{% endmacro %}
{% macro caption(text) %}<View className="caption"><Header value="{{ text }}" size="5" style="font-size: 15px; margin: 0"/></View>{% endmacro %}
{% macro after(control) %}visibleWhen="choice-selected" whenTagName="{{ control }}"{% endmacro %}
<View className="review">
  {% include "task_style.xml" %}
  <View className="question"><Text name="question" value="$question" granularity="symbol"/></View>
  <View className="outcome"><HyperText name="prediction" value="$prediction" inline="true" selectionEnabled="false"/></View>
  <View className="grid"><HyperText name="table" value="$table" inline="true" selectionEnabled="false"/></View>
  <Choices name="verdict" toName="question" choice="single-radio" showInline="true" required="true" requiredMessage="Choose a verdict first: press r if the query in the menus is right.">
    {% for verdict, key in verdicts.items() %}<Choice value="{{ verdict }}" hotkey="{{ key }}"/>{% endfor %}
  </Choices>
  <View className="sql" {{ after("verdict") }} whenChoiceValue="{{ as_text }}">
    <TextArea name="sql" toName="question" value="$sql" rows="5" maxSubmissions="1" editable="true" showSubmitButton="false" placeholder="One SELECT, in SQLite's dialect"/>
  </View>
  <View visibleWhen="choice-unselected" whenTagName="verdict" whenChoiceValue="{{ as_text }},{{ not_in_table }}">
    <View className="row">
      {{ caption("Select") }}
      <View className="row items">
        {% for item in items %}
        <View className="row" {% if not loop.first %}{{ after("select" ~ loop.previtem) }}{% endif %}>
          {{ columns("select" ~ item, "columns" if loop.first else "optional_columns") }}
          {{ menu("aggregate" ~ item, aggregates) }}
        </View>
        {% endfor %}
      </View>
    </View>
    {% for row in rows %}
    <View className="row" {% if row > 2 %}{{ after("column" ~ (row - 1)) }}{% endif %}>
      {{ caption("Where" if loop.first else "") }}
      {{ columns("column" ~ row) }}
      {{ menu("operator" ~ row, operators) }}
      <Labels name="value{{ row }}" toName="question"><Label value="Value {{ row }}" hotkey="{{ row }}" background="{{ loop.cycle('#2f6fde', '#e8833a', '#2e9e6b', '#a055c9') }}"/></Labels>
      {{ box("typed" ~ row, "or type the value") }}
      {% if row == 2 %}<View {{ after("column2") }}>{{ menu("connective", connectives, 170) }}</View>{% endif %}
    </View>
    {% endfor %}
    <View className="row">
      {{ caption("Group by") }}{{ columns("group") }}{{ menu("group_part", date_parts) }}
    </View>
    <View className="row">
      {{ caption("Order by") }}{{ columns("order") }}{{ menu("order_aggregate", aggregates) }}
      {{ menu("direction", directions) }}{{ box("limit", "how many rows") }}
      {{ menu("distinct", repeats, 170) }}
    </View>
  </View>
  <View><Header style="font-size: 13px; font-weight: 400; margin: 8px 0; opacity: 0.75" value="Keys, outside text boxes: Ctrl+Enter submits, as does y on the private server. Ctrl+Space skips. (On a Mac: ⌘+Enter and ⌥+Enter.) For a value, press its number and highlight."/></View>
</View>
