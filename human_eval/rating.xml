<View>
  {% include "task_style.xml" %}
  <View className="question"><Text name="question" value="$question"/></View>
  <View className="row" style="align-items: stretch">
    {% for field, title in panels.items() %}
    <View className="outcome">
      <Header value="{{ title }}" size="5"/>
      <HyperText name="{{ field }}" value="${{ field }}" inline="true" selectionEnabled="false"/>
    </View>
    {% endfor %}
  </View>
  <Header value="{{ prompt }}" size="5"/>
  {% if typed %}
  <TextArea name="typed" toName="question" rows="3" maxSubmissions="1" editable="true" showSubmitButton="false" placeholder="A number, or one row on each line, with commas between its cells"/>
  {% endif %}
  <Choices name="response" toName="question" showInline="true" {% if not typed %}choice="single-radio" required="true"{% endif %}>
    {% for choice in choices %}<Choice value="{{ choice }}"/>{% endfor %}
  </Choices>
  <View><Header style="font-size: 13px; font-weight: 400; margin: 8px 0; opacity: 0.75" value="Keys, outside text boxes: Ctrl+Enter submits, as does y on the private server. Ctrl+Space skips. (On a Mac: ⌘+Enter and ⌥+Enter.)"/></View>
  <View className="grid"><HyperText name="table" value="$table" inline="true" selectionEnabled="false"/></View>
</View>
